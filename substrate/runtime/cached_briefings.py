"""The last briefing of each identity and project, on disk, for a start hook that finds the service cold."""

import json
import os

from substrate.runtime.home_path import file_name, read_state, write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOR_A_SUBAGENT = ("Who you are", "Calibrations")


def _path(home: str, identity: str, project_key: str | None, project_name: str | None) -> str:
    return os.path.join(home, "briefings", file_name(identity), file_name(project_key or project_name) + ".json")


def read(home: str, identity: str, project_key: str | None, project_name: str | None) -> "dict[str, Any]":
    """The project's, else the one for no project."""
    return read_state(_path(home, identity, project_key, project_name)) or read_state(_path(home, identity, None, None))


def save(home: str, identity: str, briefing: "dict[str, Any]") -> None:
    path = _path(home, identity, briefing["project_key"], briefing["project_name"])
    write_private(path, json.dumps(briefing), durable=False)


def every(home: str, identity: str) -> "list[dict[str, Any]]":
    folder = os.path.dirname(_path(home, identity, None, None))
    names = [name for name in os.listdir(folder) if name[0] != "."] if os.path.isdir(folder) else []
    return [briefing for name in names if (briefing := read_state(os.path.join(folder, name)))]


def drop(home: str, identity: str) -> None:
    import shutil

    shutil.rmtree(os.path.dirname(_path(home, identity, None, None)), ignore_errors=True)


def without(markdown: str, short_ids: "set[str]") -> str:
    """Drop the items that name any of these ids, with their indented parts."""
    kept, dropping = [], False
    for line in markdown.split("\n"):
        if not line.startswith("  "):
            dropping = line.startswith("- [") and not short_ids.isdisjoint(line[3:].partition("]")[0].split())
        if not dropping:
            kept.append(line)
    return "\n".join(kept)
