"""Markdown as people write it: front matter, sections, and what code blocks hide."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from substrate.model import limits
from substrate.model.errors import SubstrateError
from substrate.transfer.dates import read_time
from substrate.transfer.own_words import without_our_words
from substrate.transfer.records import Fields
from substrate.transfer.sources import File

PAGE_BYTES = 64 << 20
# The YAML scanner's time grows with the square of their depth.
_BRACKETS = 400
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,65536}?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"^([ \t]*)([\w-][\w -]{0,80}):(?:[ \t]+(.*))?$")
_FENCE = re.compile(r" {0,3}(```|~~~)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")


@dataclass
class Page:
    matter: Fields
    raw_matter: str
    body: str


def read_page(file: File) -> Page:
    if file.size > PAGE_BYTES:
        raise SubstrateError("TOO_LARGE", f"it is over the limit of {PAGE_BYTES >> 20} MB for Markdown; split it")
    with file.open() as opened:
        text = opened.read().strip("\ufeff\x1a").strip()
    found = _FRONT_MATTER.match(text)
    raw = (found[1] or "") if found else ""
    # Two rules with prose between them are no front matter.
    matter = _matter(raw)
    body = text[found.end() :] if found and (matter or not raw.strip()) else text
    return Page(Fields(matter), raw if matter else "", without_our_words(body).strip())


def _matter(raw: str) -> dict[str, Any]:
    by_line = _by_line(raw)
    if not by_line or raw.count("[") + raw.count("{") > _BRACKETS:
        return by_line
    with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
        # Aliases can make a few lines expand without bound. The base loader leaves dates and "no" as text.
        if not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(raw, yaml.BaseLoader)):
            loaded = yaml.load(raw, yaml.BaseLoader)
            if isinstance(loaded, dict):
                # To YAML, "tags: #a" and "title: Bug #5" hold comments.
                cut = {n: v for n, v in by_line.items() if isinstance(v, str) and re.search(r"(^|\s)#\S", v)}
                return loaded | cut
    return by_line


def _by_line(raw: str) -> dict[str, Any]:
    """For what is not valid YAML, such as a title with a colon."""
    matter: dict[str, Any] = {}
    last = None
    for line in raw.split("\n"):
        found, value = _KEY.match(line.rstrip()), line.strip()
        if found and not found[1] and not line.startswith("- "):
            last = found[2].strip()
            matter[last] = _unquoted(found[3] or "")
        elif last and value.startswith("- "):
            matter[last] = matter[last] if isinstance(matter[last], list) else []
            matter[last].append(_unquoted(value[2:]))
        elif last and found and (not matter[last] or isinstance(matter[last], dict)):
            matter[last] = matter[last] or {}
            matter[last][found[2]] = _unquoted(found[3] or "")
    return matter


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def scalar(fields: Fields, *names: str) -> str | None:
    """Front matter may hold anything under any name, so a wrong shape is no error."""
    value = fields.get(*names)
    value = value[0] if isinstance(value, list) and value else value
    return value.strip() or None if isinstance(value, str) else None


def date_in_name(file: File) -> str | None:
    found = re.search(r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?!\d)", file.name)
    with suppress(ValueError):
        return read_time("-".join(found.groups())) if found else None
    return None


def lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is prose and not code."""
    fence = None
    for line in body.split("\n"):
        if found := _FENCE.match(line):
            fence = None if fence == found[1] else fence or found[1]
        yield line, not (fence or found)


def sections(body: str) -> Iterator[tuple[dict[int, str], str]]:
    """The text under each heading, with the headings above it by level."""
    path: dict[int, str] = {}
    held: list[str] = []
    for line, prose in lines(body):
        if prose and (found := _HEADING.match(line)):
            yield path, "\n".join(held)
            level, held = len(found[1]), []
            path = {n: name for n, name in path.items() if n < level} | {level: found[2].strip().rstrip("#").strip()}
        else:
            held.append(line)
    yield path, "\n".join(held)


def parts(text: str) -> Iterator[str]:
    """The whole text, unless it is more than one memory holds."""
    size = limits.CONTENT_BYTES // 4
    if len(text.encode(errors="replace")) <= limits.CONTENT_BYTES:
        yield text
        return
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            end = next((at for gap in ("\n#", "\n", " ") if (at := text.rfind(gap, start + size // 2, end)) > 0), end)
        if part := text[start:end].strip():
            yield part
        start = end
