"""The plugin that we write whole, for a client whose hooks are JavaScript."""

import json
import re
from pathlib import Path

from substrate.home.files import write_private
from substrate.model.errors import SubstrateError

_COMMAND = re.compile(r"^const COMMAND = (\[.*\])$", re.MULTILINE)
_MARK = "// Identity Substrate's hooks"


class ScriptFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
        except OSError as error:
            raise SubstrateError("BAD_CONFIG", f"{path} cannot be read ({error.strerror}); check its rights") from None
        self._text = self.original

    @property
    def is_ours(self) -> bool:
        return (self.original or "").startswith(_MARK)

    @property
    def changed(self) -> bool:
        return self._text != self.original

    def command(self) -> list[str]:
        """The hook that the file on disk runs, if any."""
        found = _COMMAND.search(self.original or "") if self.is_ours else None
        try:
            return list(map(str, json.loads(found[1]))) if found else []
        except ValueError:
            return []

    def fill(self, client: str, command: list[str]) -> None:
        if self.original is not None and not self.is_ours:
            raise SubstrateError("BAD_CONFIG", f"{self.path} is another plugin, so nothing was changed; rename it")
        template = Path(__file__).with_name(f"{client}.js").read_text(encoding="utf-8")
        self._text = _COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(command)}", template)

    def clear(self) -> None:
        if self.is_ours:
            self._text = None

    def diff(self) -> str:
        change = "-our plugin" if self._text is None else f"+our plugin, {len(self._text.splitlines())} lines"
        return f"--- {self.path}\n+++ {self.path}\n{change}"

    def save(self) -> None:
        try:
            if self._text is None:
                self.path.unlink(missing_ok=True)
            else:
                write_private(self.path.resolve(), self._text)
        except OSError as error:
            raise SubstrateError(
                "BAD_CONFIG", f"{self.path} cannot be written ({error.strerror}); check its rights"
            ) from None
