"""The messages of one conversation, each following the last."""

from typing import Any

from substrate.model.imports import Entry
from substrate.rules.secrets import SECRET
from substrate.transfer.own_words import without_our_words
from substrate.transfer.records import Skipped, clipped
from substrate.transfer.sources import File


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
    """The prose of a message, without its thinking, its tool calls and their results."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = (
        {name.lower(): value for name, value in b.items()} if isinstance(b, dict) else {"text": b} for b in content
    )
    texts = (block.get("text") for block in blocks if block.get("type", "text") == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str) and text.strip())
