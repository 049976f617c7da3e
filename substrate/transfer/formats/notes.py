"""Markdown notes, as Obsidian and basic-memory keep them: one memory a file, with its links."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from substrate.model.imports import record_key
from substrate.model.records import NOTE_KINDS
from substrate.transfer import markdown
from substrate.transfer.dates import read_time
from substrate.transfer.markdown import Page, scalar
from substrate.transfer.records import Mention, Named, Record, Remark, Skipped, Whole, clipped, guarded, tag_list
from substrate.transfer.sources import File

WIKI_LINK = re.compile(r"\[\[([^\[\]\n]{1,500})\]\]")
_RELATION = re.compile(r"\s{0,20}[-*+] (?!\[)\"?([\w-]{1,60}(?: [\w-]{1,60}){0,2})\"?:{0,2} {0,9}\[\[")
_FILE_LINK = re.compile(r"\]\(<?([^()<>:#\n]{1,500}\.md)(?:#[^()\n]{0,200})?>?\)", re.IGNORECASE)
_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{6}\b)([^\W\d][\w/-]{0,80})")
_INLINE_CODE = re.compile(r"`[^`\n]*`")
_FOLDER_KINDS = {"journal": "journal", "dreams": "dream"}


def fits(file: File, page: Page) -> bool:
    return True


def spelled(name: str) -> str:
    """One spelling for a title, a file's name and a permalink. macOS stores accents apart from their letters."""
    name = unicodedata.normalize("NFC", name)
    return re.sub(r"[\s_-]+", "-", re.sub(r"\.(md|markdown)$", "", name.strip().casefold()))


def _document(name: str) -> str:
    return f"note {spelled(name.rpartition('/')[2])}"


def key_of(name: str, part: int = 0) -> str:
    return record_key(_document(name), part)


def read(file: File, page: Page) -> Iterator[Record]:
    stated = (scalar(page.matter, "type", "kind") or "").lower()
    usual = next((_FOLDER_KINDS[name] for name in _folders(file) if name in _FOLDER_KINDS), "observation")
    kind = stated if stated in NOTE_KINDS and stated != "message" else usual
    heading = re.match(r"# +(\S.*)", page.body)
    title = scalar(page.matter, "title") or (heading[1] if heading else PurePosixPath(file.name).stem)
    return note(file, page, title=title, kind=kind, tags=[stated] if stated not in (kind, "note") else [])


def _folders(file: File) -> list[str]:
    return [*file.folders[-1:], *file.label.lower().split("/")[:-1]]


def note(file: File, page: Page, *, title: str, tags: list[str], **fields: Any) -> Iterator[Record]:
    matter, key = page.matter, key_of(file.name)
    prose = [_INLINE_CODE.sub("", line) for line, is_prose in markdown.lines(page.body) if is_prose]
    tags = [*tags, *tag_list(matter.get("tags", "tag")), *(tag for line in prose for tag in _TAG.findall(line))]
    permalink, at = scalar(matter, "permalink"), markdown.date_in_name(file)
    if written := scalar(matter, "created", "created_at", "date"):
        try:
            at = read_time(written)
        except ValueError as error:
            yield Remark(f"{error}. It is dated by its file instead")
    aliases = tag_list(matter.get("aliases", "alias"))
    path = file.label.split("/")
    paths = ["/".join(path[n:]) for n in range(len(path))]
    yield Whole(_document(file.name))
    yield Named(key, [f"/{file.label}", *paths, file.name, *filter(None, [title, permalink]), *aliases])
    fields = {
        "text": page.body or (title if matter.raw else ""),
        "title": clipped(title),
        "tags": tag_list(tags),
        "at": at,
        "saved_at": file.saved_at,
        "author": clipped(scalar(matter, "author")),
        "ref": clipped(permalink),
    } | fields

    def entries(text: str) -> Iterator[Record]:
        shared = fields | {"metadata": matter.rest(aliases=aliases)}
        for n, part in enumerate(markdown.parts(text)):
            yield file.entry("", key_of(file.name, n), **shared | {"text": part}) if part else Skipped()

    yield from guarded(file, "", entries, fields["text"])
    for line in [*page.raw_matter.split("\n"), *prose]:
        yield from _mentions(key, line)


def _mentions(key: str, line: str) -> Iterator[Mention]:
    relation = _RELATION.match(line)
    for n, found in enumerate(WIKI_LINK.finditer(line)):
        # In a relation, at most a remark in brackets follows the link.
        typed = relation and not n and re.fullmatch(r"\s*(\(.*\)\s*)?", line[found.end() :])
        label = relation[1] if relation and typed and relation[1] not in ("relates_to", "links_to") else None
        if name := re.split(r"\\?\||#|\^", found[1])[0].strip():
            yield Mention(key, label, name)
    for name in _FILE_LINK.findall(line):
        yield Mention(key, None, unquote(name))
