"""A repository's rule file, such as CLAUDE.md: one instruction a rule, known by its words and not by its place.

A rule is a bullet with its sub-bullets, a paragraph, a table's row, or a command of a code block with its comment. Its
heading is its title, and a line that leads into a list ("Never touch:") starts each of its rules.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from substrate.imports.read import markdown
from substrate.imports.read.formats import identity, notes
from substrate.imports.read.records import Fields, Record, Remark, Skipped, Whole, clipped, guarded
from substrate.imports.read.sources import File
from substrate.language.chunks import NESTING
from substrate.model import limits
from substrate.model.errors import SubstrateError
from substrate.model.imports import record_key
from substrate.triggers.matching import check_trigger

FILE_BYTES, RULES = 1 << 19, 2000
_LEAD_IN = 200
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": NESTING}).enable("table").disable("inline")
_SHELLS = ("sh", "bash", "zsh", "fish", "shell", "console", "powershell", "pwsh", "cmd", "bat")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s*(?:\[[ xX]\]\s+)?")
_COMMAND = re.compile(r"(?:\$ )?(?:\./|[A-Z_]+=|[a-z][\w./-]*(?<!/)(?: (?![=:])|$))")
_SCRIPT = re.compile(r"<<|^\s*(?:if|for|while|case|function)\s|[{(]\s*$", re.MULTILINE)
_REMARKED = re.compile(r"""((?:[^#'"]|'[^']*'|"[^"]*"|(?<=\S)#)*+)#+(.*)""")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,])+")


def document(name: str) -> str:
    """The same as when the file is read by section, so that either reading retires what the other stored."""
    return identity.document(name) or notes.document(name)


def rule_key(within: str, text: str) -> str:
    return record_key(document(PurePosixPath(within).name), within, *text.split())


def read(file: File, within: str) -> Iterator[Record]:
    """`within` is its path in the repository."""
    if file.size > FILE_BYTES:
        raise SubstrateError("TOO_LARGE", f"it is over the limit of {FILE_BYTES >> 10} KB for a rule file; split it")
    name, page = PurePosixPath(within).name, markdown.read_page(file)
    found = sorted(_placed_rules(name, page.body), key=lambda rule: rule[0], reverse=True)
    # A rule that stands twice is one, and which heading it gets does not depend on their order.
    rules = {rule_key(within, text): (heading, section, text) for heading, section, text in found}
    if len(rules) > RULES:
        raise SubstrateError("TOO_LARGE", f"it holds over {RULES:,} rules; split it")
    when, remarks = _triggers(page.matter)
    yield Whole(document(name))
    yield from remarks
    if page.body and not rules:
        yield Skipped()

    def entry(key: str, heading: str, section: str, text: str) -> Iterator[Record]:
        shared = {"kind": "instruction", "saved_at": file.saved_at, "ref": within, "when": when or None}
        yield file.entry(heading[:80], key, text=text, title=clipped(heading) or None, section=section, **shared)

    for key, rule in rules.items():
        yield from guarded(file, rule[0][:80], entry, key, *rule)


def _placed_rules(name: str, body: str) -> Iterator[tuple[str, str, str]]:
    """Each with its heading, and with the key that its section has when the file is read by section."""
    seen = Counter[str]()
    for path, text in markdown.sections(identity.without_comments(body)):
        rules = rules_in(identity.filled_in(text, ""))
        place = " > ".join(heading for level, heading in path.items() if level > 1).casefold()
        seen[place] += bool(rules)
        section = notes.key_of(name)
        if identity.document(name):
            section = record_key(document(name), place, seen[place], 0)
        for rule in rules:
            yield next(reversed(path.values()), ""), section, rule


def rules_in(text: str) -> list[str]:
    """A line that leads into a list, a table or code ("Before a commit:") starts each rule of that."""
    lines, rules, lead_in = text.split("\n"), list[str](), ""
    for block in SyntaxTreeNode(_BLOCKS.parse(text)).children:
        found = list(filter(None, _rules_of(block, lines)))
        is_prose = block.type == "paragraph"
        if lead_in and found and not is_prose:
            rules.pop()
            found = [f"{lead_in}\n{rule}" if rule.startswith("```") else f"{lead_in} {rule}" for rule in found]
        rules += found
        leads_in = is_prose and found and found[0].rstrip("*_").endswith(":") and len(found[0]) <= _LEAD_IN
        lead_in = found[0] if leads_in else ""
    return rules


def _rules_of(block: SyntaxTreeNode, lines: list[str]) -> list[str]:
    if block.type in ("heading", "hr"):
        return []
    if block.type in ("bullet_list", "ordered_list"):
        return [_item(_source(item, lines)) for item in block.children]
    if block.type == "table":
        rows = [[cell.children[0].content for cell in row.children] for row in block.walk() if row.type == "tr"]
        return [_row(rows[0], row) for row in rows[1:]]
    if block.type in ("fence", "code_block") and _holds_commands(block):
        return list(_commands(block.content))
    return [_source(block, lines)]


def _source(block: SyntaxTreeNode, lines: list[str]) -> str:
    start, end = block.map or (0, 0)
    return textwrap.dedent("\n".join(lines[start:end])).strip()


def _item(source: str) -> str:
    """Without its number, and without the indent that the number's width gives it."""
    first, _, rest = _BULLET.sub("", source, count=1).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _row(header: list[str], cells: list[str]) -> str:
    if len(cells) > 2:
        return "; ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=True) if cell)
    # What a command is for comes first, as its comment does.
    return ": ".join(sorted(filter(None, cells), key=lambda cell: cell.startswith("`")))


def _holds_commands(block: SyntaxTreeNode) -> bool:
    language = block.info.strip().lower().partition(" ")[0]
    if _SCRIPT.search(block.content):
        return False
    if language:
        return language in _SHELLS
    return all(_COMMAND.match(line) for line in _joined_lines(block.content) if line and not line.startswith("#"))


def _joined_lines(code: str) -> list[str]:
    return [line.strip() for line in re.sub(r" ?\\\n\s*", " ", code).split("\n")]


def _commands(code: str) -> Iterator[str]:
    """A comment above commands belongs to each, up to the next gap or comment. One with no command is a rule."""
    above, is_used = "", False
    for line in [*_joined_lines(code), ""]:
        if line and not line.startswith("#"):
            remarked = _REMARKED.fullmatch(line)
            command, beside = remarked.groups() if remarked else (line, "")
            comment = ", ".join(filter(None, [above.rstrip(":."), beside.strip().rstrip(":.")]))
            yield ": ".join(filter(None, [comment, f"`{command.strip().removeprefix('$ ')}`"]))
            is_used = True
            continue
        if not line and not is_used:
            yield above
        if not line or is_used:
            above, is_used = "", False
        if not line.startswith("#!"):
            above = f"{above} {line.strip('# ')}".strip()


def _triggers(matter: Fields) -> tuple[list[str], list[Remark]]:
    """A file for every call gets none, so that each of its rules has those of its own words."""
    given = matter.get("globs", "applyTo", "paths")
    texts = [text for text in (given if isinstance(given, list) else [given]) if isinstance(text, str)]
    globs = [glob.strip(" []\"'").removeprefix("./").lstrip("/") for text in texts for glob in _GLOB.findall(text)]
    globs = sorted({glob for glob in globs if glob and not glob.startswith("!")})
    is_always = (markdown.scalar(matter, "alwaysApply") or "").lower() == "true"
    if is_always or any(not glob.strip("*/.") for glob in globs):
        return [], []
    when, remarks = [], []
    for glob in globs[: limits.TRIGGERS]:
        try:
            when.append(check_trigger(f'edit "{glob}"'))
        except ValueError as error:
            remarks.append(Remark(f"a glob was left out: {error}"))
    if len(globs) > limits.TRIGGERS:
        remarks.append(Remark(f"only {limits.TRIGGERS} of its globs are triggers; join some with braces"))
    return when, remarks
