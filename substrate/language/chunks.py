"""Cuts a memory into chunks at its headings. The result depends on the memory alone, so it can be checked."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from markdown_it import MarkdownIt

from substrate.model.records import Memory, Tattoo

NESTING = 100
# People put headings inside tags such as <rules>, which an HTML block would swallow.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": NESTING}).enable("table").disable("inline")
_MAY_HOLD_A_HEADING = re.compile(r"(?:^|\r) {0,3}(?:#|[=-]+[ \t\r]*$)", re.MULTILINE)
_MAY_HOLD_CODE = re.compile(r"```|~~~|    |\t")
_LINE_END = re.compile(r"\r\n?|\n")
_UNDERLINED_CHARACTERS = 120
# About 200 tokens of technical prose, which with its title path fits the default model's 256.
_BYTES = 800
_BREAKS = [re.compile(p) for p in (r"\n[ \t\r]*\n", r"[.!?]\s|[。！？]|\n", r"\s")]


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str
    underlined: bool


def headings(text: str) -> list[Heading]:
    """Those of the text itself, and not of a list or a quotation in it. Most notes have none, and are not parsed."""
    if not _MAY_HOLD_A_HEADING.search(text):
        return []
    line_starts = [0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]
    tokens, found = _PARSER.parse(text), []
    for n, token in enumerate(tokens):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        words, underlined = tokens[n + 1].content, not token.markup.startswith("#")
        # Whoever draws a rule right under a whole paragraph does not mean it as a title.
        is_paragraph = underlined and ("\n" in words or len(words) > _UNDERLINED_CHARACTERS)
        if words and not is_paragraph:
            start, end = (line_starts[line] for line in token.map)
            found.append(Heading(start, end, int(token.tag[1]), words, underlined))
    return found


def code_lines(text: str) -> set[int]:
    """The numbers, from 0, of the lines in code blocks."""
    if not _MAY_HOLD_CODE.search(text):
        return set()
    blocks = (token.map for token in _PARSER.parse(text) if token.type in ("fence", "code_block") and token.map)
    return {line for first, last in blocks for line in range(first, last)}


def path_under(path: dict[int, str], level: int, heading: str) -> dict[int, str]:
    """The headings, by level, that stand above the text which follows this one."""
    return {n: name for n, name in path.items() if n < level} | {level: heading}


class Chunk(NamedTuple):
    start: int
    end: int
    heading: str
    text: str
    """With its title path, as it is indexed and embedded."""


def cut(memory: Memory, most: int | None = None) -> list[Chunk]:
    text = memory.searchable()
    return list(islice(_chunks(memory, text), most)) or [Chunk(0, len(text), "", text)]


def _chunks(memory: Memory, text: str) -> Iterator[Chunk]:
    title = memory.title or (memory.name if isinstance(memory, Tattoo) else "")
    # The fields beyond the content are a chunk of their own, so that they do not blur its vector.
    for start, end, path in chain(_sections(memory.content), [(len(memory.content), len(text), [])]):
        context = " > ".join(dict.fromkeys(filter(None, [title, *path])))
        for first, last in _pieces(text, start, end):
            yield Chunk(first, last, " > ".join(path), f"{context}\n{text[first:last]}".lstrip())


def _sections(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """A heading with nothing under it stays with the section that follows."""
    start = body = 0
    path: dict[int, str] = {}
    for heading in headings(text):
        if text[body : heading.start].strip():
            yield start, heading.start, list(path.values())
            start = heading.start
        path = path_under(path, heading.level, heading.text[:120])
        body = heading.end
    yield start, len(text), list(path.values())


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        window = text[start : min(end, start + _BYTES)].encode()[:_BYTES].decode(errors="ignore")
        size = len(window) if start + len(window) == end else _last_break(window)
        piece = window[:size]
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start += size


def _last_break(window: str) -> int:
    for pattern in _BREAKS:
        ends = [found.end() for found in pattern.finditer(window, len(window) // 3)]
        if ends:
            return ends[-1]
    return len(window)
