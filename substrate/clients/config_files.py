"""Editing a client's JSON or TOML file while keeping all else in it."""

import difflib
import json
import re
import stat
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from substrate.model.errors import SubstrateError
from substrate.runtime.home_path import write_private


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = path.read_bytes().decode() if path.exists() else None
            self.data = self.parse(self.original)
        except (OSError, ValueError, RecursionError) as error:
            raise self.refusal(f"cannot be parsed ({error})") from None
        self._before = self._dumped()

    def parse(self, text: str | None) -> MutableMapping[str, Any]:
        text = (text or "").removeprefix("\ufeff")
        data = (
            tomlkit.parse(text)
            if self.path.suffix == ".toml"
            else json.loads(text.strip() or "{}", object_pairs_hook=_no_repeats)
        )
        if not isinstance(data, MutableMapping):
            raise ValueError("it is not an object")
        return data

    def table(self, name: str) -> MutableMapping[str, Any]:
        if name not in self.data:
            self.data[name] = tomlkit.table(is_super_table=True) if self.path.suffix == ".toml" else {}
        table = self.data[name]
        if not isinstance(table, MutableMapping):
            raise self.refusal(f"has a {name} that is not an object")
        return table

    def refusal(self, problem: str) -> SubstrateError:
        return SubstrateError("BAD_CONFIG", f"{self.path} {problem}, so nothing was changed; mend it and try again")

    @property
    def changed(self) -> bool:
        return self.data != self.parse(self.original)

    def diff(self) -> str:
        """With no lines of context, since those may hold another server's secrets."""
        before = self._before.splitlines() if self.original is not None else []
        lines = difflib.unified_diff(
            before, self._dumped().splitlines(), str(self.path), str(self.path), n=0, lineterm=""
        )
        return "\n".join(lines)

    def save(self, text: str | None = None) -> None:
        # A file that is a link into a dotfiles repository must stay one.
        target = self.path.resolve()
        try:
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            write_private(target, self._dumped() if text is None else text)
            target.chmod(mode)
        except OSError as error:
            raise SubstrateError(
                "BAD_CONFIG", f"{self.path} cannot be written ({error.strerror}); check its rights"
            ) from None

    def _dumped(self) -> str:
        if self.path.suffix == ".toml":
            return tomlkit.dumps(self.data)
        indent = re.search(r'^([ \t]+)"', self.original or "", re.MULTILINE)
        text = json.dumps(self.data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        text = text.encode(errors="backslashreplace").decode()
        return text.replace("\n", "\r\n") if "\r\n" in (self.original or "") else text


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice, and saving would drop one")
    return data
