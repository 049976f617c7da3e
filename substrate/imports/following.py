"""Imports a project's rule files again when a session starts in a checkout where they differ."""

import io
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from substrate.engine.writing import Writer
from substrate.graph.background import side_work
from substrate.home.folder import Home
from substrate.imports.read import rule_files
from substrate.imports.read.records import Whole
from substrate.imports.read.sources import File, valid
from substrate.imports.store.batch import Batch
from substrate.imports.store.earlier import Files
from substrate.model.clock import Lens
from substrate.model.ids import fingerprint
from substrate.model.imports import KEY_LENGTH, Contents, Entry, ImportBatch, Rejection, document_key
from substrate.model.records import EVERYWHERE, Memory, memory_from
from substrate.model.rule_files import FOLDERS, NAMES, loaded_by
from substrate.search.candidates import Scope

_BATCH_RULES, _REMEMBERED = 250, 4096
_in_step: dict[tuple[str, str, str], str] = {}
"""By identity, project and file: a digest of the file and of its memories, from when they last agreed."""
_lock = threading.Lock()


class _Stored(NamedTuple):
    """What came from one path."""

    newest: dict[str, Any]
    changes: int
    """It grows with each of its memories, and with each change to one."""


@dataclass
class Following:
    writer: Writer
    home: Home
    gap: float
    checkout: Path

    def catch_up(self) -> None:
        """It never fails: a file that cannot be read keeps the rules that it had."""
        identity = self.writer.caller.identity
        with side_work(f"following the rule files of {identity}"):
            project = self.writer.projects.chosen(None)
            for within, changes in self._followed(project).items():
                with side_work(f"following {within}"):
                    content, file = self._content(within), (identity, project, within)
                    if _in_step.get(file) == fingerprint(content.hex(), changes):
                        continue
                    with _lock:
                        self._import(within, content)
                        if len(_in_step) >= _REMEMBERED:
                            _in_step.clear()
                        _in_step[file] = fingerprint(content.hex(), self._followed(project).get(within))

    def _followed(self, project: str) -> dict[str, int]:
        """The files whose memories are in this project, by their paths in the checkout, each with its `changes`."""
        if project == EVERYWHERE:
            return {}
        writer, members = self.writer, self.writer.projects.members(project)
        names = [*NAMES, *(path.name for folder in FOLDERS for path in self._listed(folder))]
        documents = list({document_key(rule_files.document(valid(name))) for name in names})
        files = Files(writer.graph, writer.projects, writer.caller, self.home, writer.ledger.keys, self._request())
        stored: dict[str, list[tuple[Memory, int]]] = defaultdict(list)
        for row in writer.graph.typed(_Stored, "rule_files", projects=members, documents=documents, key=KEY_LENGTH):
            memory = memory_from(row.newest)
            within = next((path for path in _paths(memory) if files.gave(self._source(path), memory)), None)
            if within:
                stored[within].append((memory, row.changes))
        return {
            within: sum(changes for _, changes in rows)
            for within, rows in stored.items()
            # An import under another scope has taken the file away from this project.
            if max((memory for memory, _ in rows), key=lambda memory: memory.event).project in members
        }

    def _listed(self, folder: str) -> list[Path]:
        path = self.checkout / folder
        return list(path.rglob("*.md*")) if Path(os.path.realpath(path)).is_relative_to(self.checkout) else []

    def _source(self, within: str) -> str:
        return f"{self.checkout.as_posix()}/{within}"

    def _content(self, within: str) -> bytes:
        """Nothing, for a file that is gone or is a link to anything but rules in this checkout."""
        path = Path(os.path.realpath(self.checkout / within))
        is_rules = path.suffix in (".md", ".mdc") or path.name in NAMES
        if not (is_rules and path.is_relative_to(self.checkout) and path.is_file()):
            return b""
        with path.open("rb") as file:
            return file.read(rule_files.FILE_BYTES + 1)

    def _import(self, within: str, content: bytes) -> None:
        source, name = self._source(within), PurePosixPath(within).name
        file = File(source, within, name, len(content), None, lambda: io.BufferedReader(io.BytesIO(content)))
        records = list(rule_files.read(file, within))
        entries = [record for record in records if isinstance(record, Entry)]
        requests = [self._request(entries=entries[n : n + _BATCH_RULES]) for n in range(0, len(entries), _BATCH_RULES)]
        # A rule that could not be read is still in its file.
        if not any(isinstance(record, Rejection) for record in records):
            (document,) = (document_key(record.document) for record in records if isinstance(record, Whole))
            contents = Contents(source=source, document=document, keys=[entry.key for entry in entries])
            requests.append(self._request(contents=[contents]))
        everywhere = Scope(Lens.of(self.writer.ledger.now(), None, None), self.writer.projects.readable(EVERYWHERE))
        for n, request in enumerate(requests):
            batch = Batch(request, self.writer.part(f"{within} {n}"), self.home, everywhere, self.gap)
            if request.entries and self.writer.indexer.embedder.ready:
                self.writer.indexer.prepare(batch.preview())
            batch.store()

    def _request(self, **records: Any) -> ImportBatch:
        return ImportBatch(checkout=self.checkout.as_posix(), **records)


def _paths(memory: Memory) -> Iterator[str]:
    """Where in a checkout its file may be. A section has only the full path that its file once had."""
    if memory.kind == "instruction" and memory.ref:
        yield memory.ref
        return
    parts = PurePosixPath(memory.imported_from or "").parts
    yield from filter(loaded_by, ("/".join(parts[n:]) for n in range(1, len(parts))))
