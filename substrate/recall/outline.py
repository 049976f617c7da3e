"""Where a Markdown text has its headings and its code."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt

NESTING = 100
# People put headings inside tags such as <rules>, which an HTML block would swallow.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": NESTING}).enable("table").disable("inline")
_MAY_HOLD_A_HEADING = re.compile(r"(?:^|\r) {0,3}(?:#|[=-]+[ \t\r]*$)", re.MULTILINE)
_MAY_HOLD_CODE = re.compile(r"```|~~~|    |\t")
_LINE_END = re.compile(r"\r\n?|\n")
_UNDERLINED_CHARACTERS = 120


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
