"""All that is kept of a command that failed: its program and plain options, and one line of its error."""

import os
import re

from substrate.triggers.calls import ToolCall

_COMMANDS, _VERBS, _OPTIONS, _LINE = 3, 3, 6, 200
_OF_THE_SHELL = frozenset(["cd", "echo", "export", "set", "true", "sleep", "head", "tail", "tee"])
_VERB = re.compile(r"[a-z][a-z0-9:_-]{0,24}")
_OPTION = re.compile(r"--[a-z][a-z-]{1,30}(?==|$)|-[A-Za-z]{1,3}$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MARKS_AN_ERROR = re.compile(r"(?:[Ee]rror|ERROR|[Ff]atal|Exception|panic)(?:\[\w+\]| [A-Z]+\d+)?:|^\W*FAIL")
_STATUS = re.compile(r"(?:Error: )?Exit [Cc]ode:? \d+|</?untrusted_context>")


def plain_commands(call: ToolCall) -> list[str]:
    """Without operands and values, which may be private."""
    commands = (act.layers[0] for act in call.acts if act.kind == "run" and act.layers)
    plain = (_plain(words) for words in commands if words and words[0] not in _OF_THE_SHELL)
    return list(dict.fromkeys(plain))[:_COMMANDS]


def _plain(words: list[str]) -> str:
    program, *rest = [word for word in words if "=" not in word or word.startswith("-")] or [""]
    verbs = next((n for n, word in enumerate(rest) if not _VERB.fullmatch(word)), len(rest))
    options = dict.fromkeys(option[0] for word in rest if (option := _OPTION.match(word)))
    return " ".join([os.path.basename(program)[:40], *rest[: min(verbs, _VERBS)], *list(options)[:_OPTIONS]])


def error_line(output: str) -> str:
    """The first line that is marked as an error, or else the first. The caller hides secrets before it is cut."""
    lines = (line.strip() for line in _COLOUR.sub("", output).splitlines())
    said = [line for line in lines if line and not _STATUS.fullmatch(line)]
    return next(filter(_MARKS_AN_ERROR.search, said), said[0] if said else "")[:_LINE]


def failure_of(call: ToolCall, output: str) -> str | None:
    commands = plain_commands(call)
    return f"{'; '.join(commands)} -> {error_line(output)}" if commands else None
