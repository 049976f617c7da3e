"""Chat as JSON Lines: one message a line."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint
from substrate.model.imports import Message, Rejection
from substrate.transfer.dates import read_time
from substrate.transfer.text_files import numbered_lines

SHAPE = '{"thread": "standup", "author": "Mira", "at": "2024-03-04T09:30:00Z", "text": "We ship.", "ref": "m17"}'
_FIELDS = ("thread", "author", "at", "text", "ref")


def read_chat(text: IO[str]) -> Iterator[Message | Rejection]:
    reader = _Reader()
    for number, line in numbered_lines(text):
        try:
            yield reader.message(_decode(line), f"line {number}")
        except SubstrateError as error:
            yield Rejection(place=f"line {number}", cause=error.message)
        except ValueError as error:
            yield Rejection(place=f"line {number}", cause=str(error))


def _decode(line: str | None) -> dict[str, Any]:
    if line is None:
        raise ValueError("the line is too long to be one message; split it")
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON ({getattr(error, 'msg', 'nested too deeply')}); write one object a line") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object; write one object a line")
    return record


class _Reader:
    def __init__(self) -> None:
        self._last: dict[str | None, str] = {}
        self._keys: set[str] = set()
        self._unnamed: Counter[str] = Counter()

    def message(self, record: dict[str, Any], place: str) -> Message:
        fields = {name.strip().lower(): value for name, value in record.items() if name.strip().lower() in _FIELDS}
        others = {name: value for name, value in record.items() if name.strip().lower() not in _FIELDS}
        if fields.get("at") not in (None, ""):
            try:
                fields["at"] = read_time(fields["at"])
            except ValueError as error:
                raise ValueError(f"at: {error}") from None
        message = Message.read(
            fields | {"key": "?", "place": place, "metadata": json.dumps(others) if others else None}
        )
        message.key, message.follows = self._key(message), self._last.get(message.thread)
        if message.key in self._keys:
            raise ValueError(f"ref {message.ref!r} is used twice in this thread; give each message its own")
        self._keys.add(message.key)
        self._last[message.thread] = message.key
        return message

    def _key(self, message: Message) -> str:
        if message.ref:
            return fingerprint(message.thread, message.ref)
        # With no ref, a message is known by who spoke and when, and by its turn among those alike.
        place = fingerprint(message.thread, message.author, message.at)
        self._unnamed[place] += 1
        return fingerprint(place, self._unnamed[place], None)
