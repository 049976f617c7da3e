"""Editing a client's JSON or TOML file while keeping all else in it."""

import difflib
import json
import re
import stat
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from substrate.clients import jsonc
from substrate.home.files import write_private
from substrate.model.errors import SubstrateError


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_toml = path.suffix == ".toml"
        try:
            self.original = path.read_bytes().decode() if path.exists() else None
            self.data = self.parse(self.original)
        except (OSError, ValueError, RecursionError) as error:
            raise self.refusal(f"cannot be parsed ({error})") from None
        self._before = self._listed()

    def parse(self, text: str | None) -> MutableMapping[str, Any]:
        text = (text or "").removeprefix("\ufeff")
        data = tomlkit.parse(text) if self.is_toml else jsonc.loads(text)
        if not isinstance(data, MutableMapping):
            raise ValueError("it is not an object")
        return data

    def table(self, *names: str) -> MutableMapping[str, Any]:
        """The one that these keys lead to, made if need be."""
        table = self.data
        for name in names:
            if name not in table:
                table[name] = tomlkit.table(is_super_table=True) if self.is_toml else {}
            table = table[name]
            if not isinstance(table, MutableMapping):
                raise self.refusal(f"has a {name} that is not an object")
        return table

    def has_comments_of(self, text: str | None) -> bool:
        if self.is_toml:
            return re.findall("#.*", self._text()) == re.findall("#.*", text or "")
        return jsonc.comments(self._text()) == jsonc.comments(text or "")

    def refusal(self, problem: str) -> SubstrateError:
        return SubstrateError("BAD_CONFIG", f"{self.path} {problem}, so nothing was changed; mend it and try again")

    @property
    def changed(self) -> bool:
        return self.data != self.parse(self.original)

    def diff(self) -> str:
        """With no lines of context, since those may hold another server's secrets."""
        before = self._before.splitlines() if self.original is not None else []
        lines = difflib.unified_diff(
            before, self._listed().splitlines(), str(self.path), str(self.path), n=0, lineterm=""
        )
        return "\n".join(lines)

    def save(self, text: str | None = None) -> None:
        # A file that is a link into a dotfiles repository must stay one.
        target = self.path.resolve()
        try:
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            write_private(target, self._text() if text is None else text)
            target.chmod(mode)
        except OSError as error:
            raise SubstrateError(
                "BAD_CONFIG", f"{self.path} cannot be written ({error.strerror}); check its rights"
            ) from None

    def _text(self) -> str:
        return tomlkit.dumps(self.data) if self.is_toml else jsonc.edited(self.original or "", self.data)

    def _listed(self) -> str:
        """A value to a line, so that a changed line shows nothing but the change."""
        if self.is_toml:
            return self._text()
        return json.dumps(self.data, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
