"""The projects and folders that hooks leave alone. It is a file, since hooks must know with the service down."""

import json
import os

from substrate.runtime.home_path import read_state, write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def ignored_keys(home: str) -> list[str]:
    return list(read_state(os.path.join(home, "ignored.json")).get("keys", []))


def is_ignored(home: str, place: "dict[str, Any]", folder: str) -> bool:
    """A project stays ignored under every key that it has had."""
    keys = ignored_keys(home)
    inside = any(f"path:{folder}{os.sep}".startswith(key + os.sep) for key in keys)
    return inside or not set(keys).isdisjoint(keys_of(place))


def keys_of(place: "dict[str, Any]") -> list[str]:
    return [place["project_key"] or f"name:{(place['project_name'] or '').casefold()}", *place.get("other_keys", ())]


def set_ignored(home: str, keys: list[str], *, ignored: bool) -> None:
    chosen = {*ignored_keys(home), *keys} if ignored else set(ignored_keys(home)) - set(keys)
    write_private(os.path.join(home, "ignored.json"), json.dumps({"keys": sorted(chosen)}, indent=2))
