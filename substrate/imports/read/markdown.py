"""Markdown as people write it: front matter, sections, and what code blocks hide."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import yaml

from substrate.imports.read.records import Fields, plain, read_time, without_our_words
from substrate.imports.read.sources import File
from substrate.imports.vault_pages import is_our_front_matter
from substrate.language import chunks
from substrate.model import limits
from substrate.model.errors import SubstrateError

PAGE_BYTES = 64 << 20
# The YAML scanner's time grows with the square of their depth.
_BRACKETS = 400
_STACKED = 10
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,65536}?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"^([ \t]*)([\w-][\w -]{0,80}):(?:[ \t]+(.*))?$")
_OF_A_NOTE = ("title", "name", "type", "tags", "tag", "aliases", "date", "created", "author", "permalink")


@dataclass
class Page:
    matter: Fields
    body: str


def read_page(file: File) -> Page:
    if file.size > PAGE_BYTES:
        raise SubstrateError("TOO_LARGE", f"it is over the limit of {PAGE_BYTES >> 20} MB for Markdown; split it")
    with file.open() as opened:
        text = opened.read().strip("\ufeff\x1a").strip()
    matter, body = _front_matter(text)
    # A tool that adds a block of its own puts it above the writer's. Under our export's, all is a memory's text.
    for _ in range(_STACKED):
        below, rest = _front_matter(body.lstrip())
        if body is text or is_our_front_matter(matter) or not Fields(below).has(*_OF_A_NOTE):
            break
        matter, body = _overlaid(matter, below), rest
    return Page(Fields(matter), without_our_words(body).strip())


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Its fields, and the text after it."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text
    raw = found[1] or ""
    matter = _matter(raw)
    # Two rules with prose between them are no front matter.
    if raw.strip() and not matter:
        return {}, text
    return matter, text[found.end() :]


def _overlaid(above: dict[str, Any], below: dict[str, Any]) -> dict[str, Any]:
    matter = dict(above)
    for name, value in below.items():
        if plain(name) in ("tags", "aliases") and matter.get(name):
            matter[name] = [*_listed(matter[name]), *_listed(value)]
        elif value:
            matter[name] = value
    return matter


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _matter(raw: str) -> dict[str, Any]:
    by_line = _by_line(raw)
    has_keys = by_line or raw.lstrip().startswith(("{", '"', "'"))
    if not has_keys or raw.count("[") + raw.count("{") > _BRACKETS:
        return by_line
    with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
        # Aliases can make a few lines expand without bound. The base loader leaves dates and "no" as text.
        if not any(isinstance(token, yaml.AliasToken) for token in yaml.scan(raw, yaml.BaseLoader)):
            loaded = yaml.load(raw, yaml.BaseLoader)
            if isinstance(loaded, dict):
                # To YAML, "tags: #a", "- #a" and "title: Bug #5" hold comments.
                cut = {n: v for n, v in by_line.items() if any(map(_holds_a_hash, _listed(v)))}
                return loaded | cut
    return by_line


def _holds_a_hash(value: object) -> bool:
    return isinstance(value, str) and bool(re.search(r"(^|\s)#\S", value))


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
    code = chunks.code_lines(body)
    for number, line in enumerate(body.split("\n")):
        yield line, number not in code


def sections(body: str) -> Iterator[tuple[dict[int, str], str]]:
    """The text under each heading, with the headings above it by level."""
    path: dict[int, str] = {}
    start = 0
    for heading, following in pairwise([*chunks.headings(body), chunks.Heading(len(body), len(body), 0, "", False)]):
        heads_nothing = following.level <= heading.level and not body[heading.end : following.start].strip()
        # Such a line is a section's last, with a rule under it. As a title it would be lost.
        if heading.underlined and heads_nothing:
            continue
        yield path, body[start : heading.start]
        path, start = chunks.path_under(path, heading.level, heading.text), heading.end
    yield path, body[start:]


def first_title(body: str) -> str | None:
    first = next(iter(chunks.headings(body[:2000])), None)
    if first and first.start == 0 and first.level == 1:
        return first.text
    return None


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
