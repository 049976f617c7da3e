"""Claude Code's transcripts: what the person and the agent said, without the tools' traffic."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from substrate.model.imports import record_key
from substrate.transfer.records import Fields, Record, Rows, Skipped, clipped, each, guarded, is_portable, tag_list
from substrate.transfer.sources import File
from substrate.transfer.threads import Thread, text_blocks

_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_WRAPPER = re.compile(
    r"<(system-reminder|command-(?:name|message|args|contents)|(?:local-command|bash)-(?:input|stdout|stderr|caveat)"
    r"|ide_(?:selection|opened_file)|task-notification|(?:user-prompt-submit|session-start)-hook)>(?:(?!<\1>).)*?</\1>"
    r"|\[Request interrupted by user[^\]]{0,40}\]",
    re.DOTALL,
)


def fits(row: Fields) -> bool:
    spoken = row.has("message") and row.has("sessionId", "parentUuid", "uuid")
    return row.has("type") and (spoken or row.get("type") in _BOOKKEEPING)


def read(file: File, rows: Rows) -> Iterator[Record]:
    transcript = _Transcript(file)
    yield from each(file, rows, transcript.line)
    yield from transcript.finish()


@dataclass
class _Message:
    place: str
    key: str
    id: str | None
    thread: Thread
    texts: list[str]
    fields: dict[str, Any]


class _Transcript:
    def __init__(self, file: File) -> None:
        self._file = file
        self._threads: dict[tuple[object, ...], Thread] = {}
        self._keys: set[str] = set()
        self._open: _Message | None = None

    def line(self, place: str, row: Fields) -> Iterator[Record]:
        role = row.required("type").lower()
        if role not in ("user", "assistant") or any(row.flag(name) for name in _NOT_SAID):
            yield Skipped()
            return
        message, uuid, session = row.inner("message"), row.text("uuid"), row.text("sessionId")
        text = text_blocks(message.get("content"))
        text = _WRAPPER.sub("", text).strip() if role == "user" else text
        # A resumed session repeats the lines of the one before it, under their old ids.
        key = record_key("claude-transcript", None if is_portable(uuid) else session, uuid or place)
        if not text or key in self._keys:
            yield Skipped()
            return
        self._keys.add(key)
        identifier = message.text("id") if role == "assistant" else None
        if self._open and identifier and self._open.id == identifier:
            self._open.texts.append(text)
            yield Skipped()
            return
        yield from self.finish()
        aside, folder = row.flag("isSidechain"), clipped(PureWindowsPath(row.text("cwd") or "").name)
        name = (session, aside, row.text("agentId") if aside else None)
        thread = self._threads.setdefault(name, Thread(self._file, session, saved_at=self._file.saved_at))
        # In a subagent's transcript, the prompts are the main agent's.
        author = {"user": "assistant", "assistant": "subagent"}[role] if aside else role
        fields = {"author": author, "at": row.time("timestamp"), "ref": uuid, "portable": is_portable(uuid)}
        self._open = _Message(
            place, key, identifier, thread, [text], fields | {"home": folder, "tags": tag_list([folder])}
        )

    def finish(self) -> Iterator[Record]:
        """One answer spans several lines."""

        def whole(message: _Message) -> Iterator[Record]:
            yield message.thread.message(message.place, message.key, "\n\n".join(message.texts), **message.fields)

        if message := self._open:
            self._open = None
            yield from guarded(self._file, message.place, whole, message)
