"""Which lines of a Claude Code transcript a rewind took back.

Each line names its parent. A rewind writes nothing, but the next prompt gets the same parent as the one that it
replaces. Tool calls and hooks branch too, so only prompts count as rivals.
"""

from collections import defaultdict

from substrate.imports.read.records import Fields, shows_workings, text_blocks
from substrate.imports.read.transcripts import prompt_text


class Branches:
    def __init__(self) -> None:
        self.last: str | None = None
        """The id of the latest line that has one."""
        self._parents: dict[str, str | None] = {}
        self._rivals: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        """By session and parent."""
        self._typed: set[str] = set()

    def add(self, row: Fields) -> None:
        line = row.text("uuid")
        self.last = line or self.last
        if not line or line in self._parents or not row.has("parentUuid"):
            return
        parent = self._parents[line] = row.text("parentUuid", "logicalParentUuid")
        if row.required("type").lower() != "user" or row.flag("isSidechain") or row.flag("isCompactSummary"):
            return
        content = row.inner("message").get("content")
        if shows_workings(content):
            return
        if not row.flag("isMeta") and prompt_text(text_blocks(content)):
            self._typed.add(line)
        if parent or line in self._typed:
            self._rivals[row.text("sessionId"), parent].append(line)

    def taken_back(self) -> set[str]:
        """Of rivals, the one stays whose branch was written to last."""
        latest = {line: n for n, line in enumerate(self._parents)}
        for line, parent in reversed(self._parents.items()):
            if parent in latest:
                latest[parent] = max(latest[parent], latest[line])
        answered, taken = set(self._parents.values()), set[str]()
        for (_, parent), rivals in self._rivals.items():
            present = max(rivals, key=latest.__getitem__)
            replaced = (line for line in rivals if line != present and line in self._typed)
            # In a file whose lines are not linked at all, none has a parent.
            taken.update(line for line in replaced if parent or line in answered)
        for line, parent in self._parents.items():
            if parent in taken:
                taken.add(line)
        return taken
