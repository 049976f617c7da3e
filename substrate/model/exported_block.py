"""The marked block that `substrate export AGENTS.md` keeps in a Markdown file, and that no import reads."""

import re

BEGIN, END = "<!-- substrate:begin -->", "<!-- substrate:end -->"
_MARK = re.compile(rf"(?:^|(?<=\A\ufeff))({BEGIN}|{END})[ \t]*(?=\r?$)", re.MULTILINE)


def marks_in(text: str) -> list[re.Match[str]]:
    """Each stands on a line of its own."""
    return list(_MARK.finditer(text))


def without_exported_block(text: str) -> str:
    """A mark that has lost its partner hides nothing."""
    kept, start, begin = [], 0, None
    for mark in marks_in(text):
        if mark[1] == BEGIN:
            begin = mark.start()
        elif begin is not None:
            kept.append(text[start:begin])
            start, begin = mark.end(), None
    return "".join([*kept, text[start:]])
