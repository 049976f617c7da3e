"""A check says what a breach of an order looks like. Hooks read what `compile_checks` makes."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Self
from zlib import crc32

from substrate.triggers import shell
from substrate.triggers.globs import alternatives
from substrate.triggers.judging import ITEM, not_done
from substrate.triggers.syntax import check_trigger, index_triggers, text_and_place, unquoted

if TYPE_CHECKING:
    from substrate.triggers.judging import Compiled


@dataclass
class Check:
    """A call is a breach if all of its fields say so, and a field does if any of its items does."""

    when: list[str] = field(default_factory=list)
    containing: list[str] = field(default_factory=list)
    on: list[str] = field(default_factory=list)
    unless: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    since: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        return cls(**{name: list(items) for name in FIELDS if isinstance(items := given.get(name), list)})

    def fields(self) -> dict[str, list[str]]:
        return {name: items for name, items in asdict(self).items() if items}

    def in_words(self) -> str:
        """Such as "run git commit, if `make lint` has not run since a change to **/*.go"."""
        parts = ["; ".join(self.when)]
        if self.containing:
            parts.append(f"if it holds {_any_of(self.containing)}")
        if self.on:
            parts.append(f"on the branch {_any_of(self.on)}")
        if self.unless:
            parts.append(f"unless it holds {_any_of(self.unless)}")
        if self.needs:
            since = f"since a change to {_any_of(self.since)}" if self.since else "first"
            parts.append(f"if {not_done(self.needs)} {since}")
        if self.outside:
            parts.append(f"except for {_any_of(self.outside)}")
        return ", ".join(parts)


FIELDS = tuple(each.name for each in fields(Check))


def _any_of(items: list[str]) -> str:
    shown = " or ".join(f"`{item}`" for item in items[:4])
    return f"{shown} or the like" if items[4:] else shown


def label_of(checks: Sequence[Check]) -> str:
    """Short, and the same for the same checks."""
    return _label(repr([check.fields() for check in checks]))


def _label(text: str) -> str:
    return f"{crc32(text.encode()):08x}"


def compile_checks(orders: Sequence[tuple[Sequence[Check], Sequence[str]]]) -> "Compiled":
    """Each order is its checks and its scope. Raises ValueError for a trigger that `check_trigger` refuses."""
    lines: list[str] = []
    when: dict[str, list[str]] = {}
    occasions: dict[str, list[str]] = {}
    steps: dict[str, list[str]] = {}
    for order, (checks, scope) in enumerate(orders):
        for check in checks:
            triggers = list(dict.fromkeys(map(check_trigger, check.when)))
            for trigger in triggers:
                when.setdefault(trigger, []).append(str(len(lines)))
            for occasion in {*map(_without_options, triggers)} - {""} if not check.needs else ():
                occasions.setdefault(occasion, []).append(str(len(lines)))
            steps |= {check_trigger(step): [_label(step)] for step in check.needs}
            lists = [check.containing, check.on, check.unless, _globs(check.outside), check.needs, _globs(check.since)]
            lists += [list(map(_label, check.needs)), list(scope), _named_outside(triggers)]
            joined = [ITEM.join(" ".join(item.split()) for item in items) for items in lists]
            lines.append("\t".join([str(order), label_of([check]), *joined]))
    return {
        "checks": lines,
        "when": index_triggers(when),
        "occasions": index_triggers(occasions),
        "steps": index_triggers(steps),
    }


def _globs(written: list[str]) -> list[str]:
    return [unquoted(glob) for glob in written]


def _without_options(trigger: str) -> str:
    """`git push` follows an order against `git push --force`."""
    kind, _, rest = trigger.partition(" ")
    words = shell.commands(rest)[0].words if kind == "run" else []
    first_option = next((n for n, word in enumerate(words) if word.startswith("-")), 0)
    if not first_option or words[0] == "*":
        return ""
    return check_trigger(f"run {shlex.join(words[:first_option])}")


def _named_outside(triggers: list[str]) -> list[str]:
    globs = []
    for trigger in triggers:
        kind, _, rest = trigger.partition(" ")
        if kind in ("edit", "read", "write"):
            globs += alternatives(text_and_place(rest)[1] if kind == "write" else unquoted(rest))
    return [glob for glob in globs if glob.startswith(("~", "/"))]
