"""Reads every file of an import: entries first, then the links between them, then what each document holds."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from substrate.model.errors import SubstrateError
from substrate.model.imports import Contents, Entry, Imported, Rejection, Tie, document_key, tie_mark
from substrate.transfer.detection import detect
from substrate.transfer.formats import notes
from substrate.transfer.records import Dangling, Mention, Named, Record, Remark, Skipped, Whole, clipped
from substrate.transfer.sources import UNREADABLE, File, unreadable


@dataclass
class _Found:
    """What must be kept of a file until all are read. It stays empty for chats, which can be of any size."""

    file: File
    document: str | None = None
    keys: list[str] = field(default_factory=list)
    ties: list[Tie] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    sound: bool = True


class Reading:
    def __init__(self, files: list[File | Rejection], format: str | None) -> None:
        self.tally = Imported()
        """Of the records that never reach the service."""
        self.entries = 0
        self.formats: Counter[str] = Counter()
        self.unread: list[str] = []
        self.documents: Counter[str] = Counter()
        self._files, self._format = files, format
        self._names: dict[str, tuple[str, str]] = {}
        self._aliases: dict[str, tuple[str, str]] = {}
        self._sources = {file.source for file in files if isinstance(file, File)}
        self._bytes = sum(file.size for file in files if isinstance(file, File))
        self._bytes_done = 0
        self._open: File | None = None

    def share_done(self) -> float:
        return min(1, (self._bytes_done + (self._open.position() if self._open else 0)) / (self._bytes or 1))

    def __iter__(self) -> Iterator[Entry | Tie | Contents]:
        kept = []
        for file in self._files:
            if isinstance(file, Rejection):
                self.tally.reject(file.place, file.cause)
                continue
            self._open, found = file, _Found(file)
            for record in self._records(file):
                if isinstance(record, Entry):
                    found.keys += [record.key] if found.document else []
                    self.entries += 1
                    yield record
                else:
                    self._note(found, record)
            kept.append(found)
            self._open, self._bytes_done = None, self._bytes_done + file.size
        for found in kept:
            found.ties += self._mentioned(found)
            yield from self._distinct(found.ties)
        # A record that could not be read is still in its file.
        yield from (_contents(found, found.document) for found in kept if found.document and found.sound)

    def _records(self, file: File) -> Iterator[Record]:
        try:
            if detected := detect(file, self._format, self._sources):
                self.formats[detected.format] += 1
                yield from detected.records
            else:
                self.unread.append(file.label)
        except SubstrateError as error:
            if not file.label:
                raise SubstrateError(error.code, f"{file.source}: {error.message}") from None
            yield file.rejection("", error)
        except (*UNREADABLE, UnicodeError) as error:
            if not file.label:
                raise SubstrateError("BAD_FILE", f"{file.source} {unreadable(error)}") from None
            yield file.rejection("", unreadable(error))

    def _note(self, found: _Found, record: Record) -> None:
        match record:
            case Rejection():
                self.tally.reject(record.place, record.cause)
                found.sound &= isinstance(record, Dangling)
            case Skipped():
                self.tally.count("skipped", record.records)
            case Remark():
                self.tally.warn(f"{found.file.place()}: {record.text}")
            case Whole():
                found.document = record.document
                self.documents[record.document] += 1
            case Tie():
                found.ties.append(record)
            case Mention():
                found.mentions.append(record)
            case Named():
                for names, known in ((record.paths, self._names), (record.aliases, self._aliases)):
                    for name in names:
                        known.setdefault(notes.spelled(name), (record.key, found.file.source))

    def _mentioned(self, found: _Found) -> Iterator[Tie]:
        folder = posixpath.dirname(found.file.label)
        for key, label, name in dict.fromkeys(found.mentions):
            spellings = map(notes.spelled, [posixpath.normpath(f"/{folder}/{name}"), f"/{name}", name])
            known = next((self._names[spelling] for spelling in spellings if spelling in self._names), None)
            target, source = known or self._aliases.get(notes.spelled(name)) or (notes.key_of(name), None)
            if (target, source or found.file.source) != (key, found.file.source):
                yield found.file.tie("", key, target, target_source=source, label=clipped(label), counted=False)

    def _distinct(self, ties: list[Tie]) -> Iterator[Tie]:
        seen = set()
        for tie in sorted(ties, key=lambda tie: not tie.counted):
            mark = (tie.key, tie.target, tie.target_source, tie.relation, tie.label, tie.valid_until)
            if mark in seen:
                self.tally.count("skipped", tie.counted)
            else:
                seen.add(mark)
                yield tie


def _contents(found: _Found, document: str) -> Contents:
    # A note that is imported alone cannot tell which notes its links mean.
    unsure = not found.file.label and any(tie.target_source is None for tie in found.ties)
    marks = None if unsure else [tie_mark(tie.key, tie.label, tie.target) for tie in found.ties]
    return Contents(source=found.file.source, document=document_key(document), keys=found.keys, ties=marks)
