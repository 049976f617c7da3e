"""Reads text as people really save it."""

import io
import json
from collections.abc import Iterator
from typing import IO
from zipfile import ZipExtFile

from substrate.model import limits

LINE_CHARACTERS = 8 * limits.CONTENT_BYTES


def open_text(binary: io.BufferedReader | ZipExtFile) -> io.TextIOWrapper:
    """UTF-8, UTF-16 or UTF-32. Nothing says which code page other bytes are in, so reading them fails."""
    return io.TextIOWrapper(binary, json.detect_encoding(binary.peek(4)[:4]), errors="surrogatepass")


def not_unicode(error: UnicodeDecodeError) -> str:
    before = error.object[max(0, error.start - 20) : error.start].decode(error.encoding, errors="ignore")
    return (
        f"is not {error.encoding.upper()} text (the byte 0x{error.object[error.start]:02x} after {before!r}); "
        "if it is in Windows-1252 or another code page, save it as UTF-8"
    )


def mended(text: str) -> str:
    """Half of an emoji, which a program that cuts text short leaves behind, becomes the replacement character."""
    if text.isascii():
        return text
    return text.encode("utf-16", errors="surrogatepass").decode("utf-16", errors="replace")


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
