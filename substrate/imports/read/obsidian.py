"""The tags and links of a note, as Obsidian reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from substrate.imports.read.records import tag_list
from substrate.language.chunks import NESTING

WIKI_LINK = re.compile(r"\[\[((?:[^\[\]\n]|\[[^\[\]\n]{0,100}\]){1,500})\]\]")
# Any character but spaces and punctuation, so that emoji and every script's marks count.
_TAG = re.compile(
    r"(?<![^\s*_~=])#([^\s!-,.:-@\[-^`{-~\u2000-\u200b\u200e-\u206f\u2e00-\u2e7f、。，！？：；（）]{1,200})"
)
_MATH = re.compile(r"\$\$[^$]{1,5000}\$\$|\$(?!\s)[^$\n]{1,500}(?<!\s)\$(?!\d)")
_COMMENT_MARK = re.compile("%%")
_RELATION = re.compile(r"\"?([\w-]{1,60}(?: [\w-]{1,60}){0,2})\"?:{0,2} {0,9}(\[\[[^\n]*?\]\]) *(?:\(.*\) *)?(?:\n|$)")
_PLAIN_RELATIONS = ("relates_to", "links_to")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_PIECE = 20_000


class NoteLink(NamedTuple):
    name: str
    label: str | None = None


@dataclass
class Marks:
    tags: list[str] = field(default_factory=list)
    links: list[NoteLink] = field(default_factory=list)


def _inline_parser() -> MarkdownIt:
    # Each level that it may nest costs another look at every open bracket.
    parser = MarkdownIt("commonmark", {"maxNesting": 6})
    patterns = {"wiki_link": WIKI_LINK, "tag": _TAG, "math": _MATH, "comment_mark": _COMMENT_MARK}

    def obsidian(state: StateInline, silent: bool) -> bool:
        for name, pattern in patterns.items():
            found = pattern.match(state.src, state.pos, state.posMax)
            if found:
                if not silent:
                    state.push(name, "", 0).content = found[found.lastindex or 0]
                state.pos = found.end()
                return True
        return False

    parser.inline.ruler.before("link", "obsidian", obsidian)
    return parser


_BLOCKS = MarkdownIt("commonmark", {"maxNesting": NESTING}).enable("table").disable("inline")
_INLINE = _inline_parser()


def read_marks(body: str) -> Marks:
    """Code, formulas and HTML hold neither tags nor links. A %% comment hides its tags, but its links count."""
    marks, references, commented = Marks(), dict[str, object](), False
    if "#" not in body and "[" not in body:
        return marks
    blocks = _BLOCKS.parse(body, references)
    for n, block in enumerate(blocks):
        if block.type != "inline":
            continue
        relation = None
        if n > 1 and blocks[n - 2].type == "list_item_open":
            relation = _relation(block.content)
        for token in _inline(block.content, references):
            if token.type == "comment_mark":
                commented = not commented
            elif token.type == "tag" and not commented:
                marks.tags.append(_without_emphasis(token.content, block.content))
            elif name := _target(token):
                marks.links.append(relation or NoteLink(name))
                relation = None
    marks.tags = [tag for tag in marks.tags if is_tag(tag)]
    return marks


def _inline(text: str, references: dict[str, object]) -> Iterator[Token]:
    """A very long paragraph is read in pieces, since the parser's time grows faster than its length."""
    start = 0
    while start < len(text):
        end = start + _PIECE
        if end < len(text):
            end = next((at for gap in "\n " if (at := text.rfind(gap, start + _PIECE // 2, end)) > 0), end)
        if any(mark in text[start:end] for mark in ("#", "[", "%%")):
            yield from _INLINE.inline.parse(text[start:end], _INLINE, references, [])
        start = end


def _without_emphasis(tag: str, text: str) -> str:
    """In _#idea_ the last underscore closes the emphasis."""
    if tag.endswith("_") and f"_#{tag}" in text:
        return tag.rstrip("_")
    return tag


def _relation(item: str) -> NoteLink | None:
    """In `- needs [[Water]]`, at most a remark in brackets follows the link."""
    found = _RELATION.match(item[:2000])
    link = WIKI_LINK.fullmatch(found[2]) if found else None
    if not found or not link or found[1] in _PLAIN_RELATIONS or not _note_named(link[1]):
        return None
    return NoteLink(_note_named(link[1]), found[1])


def _target(token: Token) -> str:
    """The note that a link or an embed names, or nothing."""
    if token.type == "wiki_link":
        return _note_named(token.content)
    address = str(token.attrs.get("href") or token.attrs.get("src") or "")
    if _ADDRESS.match(address):
        return ""
    return unquote(address.partition("#")[0]).strip()


def _note_named(link: str) -> str:
    """Without its heading, its block and the text that it shows."""
    return re.split(r"\\?\||#|\^", link)[0].strip()


def property_links(value: object) -> Iterator[NoteLink]:
    """A link in front matter counts when it is text, which to YAML means that it stands in quotes."""
    if isinstance(value, str):
        names = map(_note_named, WIKI_LINK.findall(value))
        yield from map(NoteLink, filter(None, names))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from property_links(item)


def property_tags(value: object) -> list[str]:
    """On one line, spaces part tags as commas do."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        value = value.split()
    items = value if isinstance(value, list) else [value]
    return [tag for item in items for tag in tag_list(item)]


def is_tag(name: str) -> bool:
    return bool(name.strip("/")) and not name.isdecimal()


def with_parents(tags: list[str]) -> list[str]:
    """A search for `inbox` finds `inbox/to-read`."""
    parents = (tag[:n] for tag in tags for n, character in enumerate(tag) if character == "/")
    return [*tags, *filter(is_tag, parents)]
