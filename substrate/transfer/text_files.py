"""Reads text as people really save it."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from substrate.model import limits

LINE_CHARACTERS = 8 * limits.CONTENT_BYTES
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def open_text(binary: IO[bytes]) -> io.TextIOWrapper:
    """UTF-16 and UTF-32 by their mark or their zero bytes, else UTF-8, whose invalid bytes are Windows-1252."""
    head = binary.read(200)
    binary.seek(0)
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), "utf-8")
    if encoding == "utf-8" and head.count(0) > len(head) / 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    errors = "windows-1252" if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(binary, encoding=encoding, errors=errors)


def numbered_lines(text: IO[str]) -> Iterator[tuple[int, str | None]]:
    """The lines that are not blank. One that is over the limit comes as None, and is never held in memory."""
    number = 0
    while line := text.readline(LINE_CHARACTERS):
        number += 1
        if len(line) == LINE_CHARACTERS and not line.endswith("\n"):
            while (rest := text.readline(LINE_CHARACTERS)) and not rest.endswith("\n"):
                pass
            yield number, None
        elif stripped := line.strip().strip("\ufeff\x1a"):
            yield number, stripped
