"""The messages of one conversation, each following the last."""

import re
from collections.abc import Iterator
from typing import Any

from substrate.model.imports import Entry
from substrate.rules.secrets import SECRET
from substrate.transfer.own_words import without_our_words
from substrate.transfer.records import Remark, Skipped, clipped
from substrate.transfer.sources import File

_WORKINGS = re.compile("thinking|tool|search_result")
_ATTACHED = ("image", "document", "token_budget", "flag")


class Thread:
    def __init__(self, file: File, name: str | None, **shared: Any) -> None:
        self._file = file
        # The rules judge a message by its words, and the name of its thread is not among them.
        self._shared = shared | {"thread": clipped(name and SECRET.sub("[secret]", name))}
        self._last: str | None = None

    def message(self, place: str, key: str, text: str, **fields: Any) -> Entry | Skipped:
        if not (text := without_our_words(text).strip()):
            return Skipped()
        entry = self._file.entry(place, key, text=text, follows=self._last, **self._shared | fields)
        self._last = key
        return entry


def text_blocks(content: object) -> str:
    """The words of a message in blocks of any type, without its thinking, its tool calls and their results."""
    texts = (block.get("text") for kind, block in _blocks(content) if _is_said(kind))
    return "\n\n".join(text for text in texts if isinstance(text, str) and text.strip())


def shows_workings(content: object) -> bool:
    return any(_WORKINGS.search(kind) for kind, _ in _blocks(content))


def unread_blocks(content: object) -> Iterator[Remark]:
    for kind, block in _blocks(content):
        if kind != "text" and _is_said(kind) and not isinstance(block.get("text"), str):
            yield unknown_type(kind)


def unknown_type(kind: str) -> Remark:
    return Remark(f"content of the type {kind[:60]!r} was left out: the type is unknown, and has no text")


def _is_said(kind: str) -> bool:
    return kind not in _ATTACHED and not _WORKINGS.search(kind)


def _blocks(content: object) -> Iterator[tuple[str, dict[str, Any]]]:
    for block in content if isinstance(content, list) else [content]:
        fields = {name.lower(): value for name, value in block.items()} if isinstance(block, dict) else {"text": block}
        yield str(fields.get("type") or "text").lower(), fields
