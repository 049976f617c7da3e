"""Which rules are in force, and which records each applies to. Pure functions."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from substrate.model.clock import FOREVER
from substrate.model.records import STANDING_ORDERS, Memory, Record, Rule
from substrate.rules.orders import risky_parts
from substrate.rules.secrets import SECRET

DEFAULTS = (
    Rule(id="secrets", action="refuse", check="secrets"),
    Rule(id="risky-orders", action="hold", check="risky-orders"),
)
_CHECKS = {
    "secrets": "what is plainly a secret",
    "risky-orders": "an agent's own standing order with a link, or a command that fetches or runs outside code",
    "all-orders": "every standing order that is an agent's own",
}
_WORDS = {
    "content", "title", "tags", "quote", "reason", "name", "label", "text", "detail", "metadata", "author",
    "domain", "generalization", "failure_mode", "source", "pattern", "signal", "correction", "next_actions",
    "decisions", "in_progress", "unresolved", "files", "snippets", "texture", "mood",
}  # fmt: skip
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


@dataclass(frozen=True)
class Writer:
    name: str
    operator: bool
    operation: str
    quote: str | None = None
    heard_at: str | None = None
    canonical: Callable[[str], str] = str
    """The project that a project was merged into."""


def in_force(stored: Iterable[Mapping[str, Any]], known_at: str = FOREVER) -> list[Rule]:
    known = (rule for properties in stored if (rule := Rule(**properties)).recorded_at <= known_at)
    active = [rule for rule in known if rule.state_known_at(known_at).status == "active"]
    retired = {rule.retires for rule in active}
    return [rule for rule in (*DEFAULTS, *active) if rule.id not in retired and not rule.retires]


def words_of(record: Record, *without: str) -> str:
    values = record.model_dump(include=_WORDS.difference(without), exclude_none=True).values()
    text = "\n".join(value if isinstance(value, str) else "\n".join(value) for value in values)
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


def applies(rule: Rule, writer: Writer, record: Record, *, added: bool = True) -> bool:
    """Only the rule on secrets binds the operator's own words. A record that is not `added` is being changed."""
    memory = record if isinstance(record, Memory) else None
    if writer.operator and rule.check != "secrets" and not (memory and added and memory.origin == "import"):
        return False
    return (
        (not rule.agent or rule.agent.casefold() == writer.name.casefold())
        and (not rule.operations or writer.operation in rule.operations)
        and (not rule.project or bool(memory and writer.canonical(memory.project) == writer.canonical(rule.project)))
        and (not rule.kinds or bool(memory and memory.kind in rule.kinds))
        and (rule.max_depth is None or (added and record.depth > rule.max_depth))
        and (not rule.pattern or (added and bool(re.search(rule.pattern, words_of(record), re.IGNORECASE))))
        and (not rule.check or (added and _fails(rule.check, writer, record)))
    )


def _fails(check: str, writer: Writer, record: Record) -> bool:
    if check == "secrets":
        return not isinstance(record, Rule) and bool(SECRET.search(words_of(record)))
    if not isinstance(record, Memory) or record.kind not in (*STANDING_ORDERS, "tattoo"):
        return False
    # A true quote vouches only for the links and commands that are in it.
    vouched = (writer.quote or "").casefold() if record.origin == "user" else ""
    risky = any(found.casefold().rstrip(".,;:)`'\"") not in vouched for found in risky_parts(words_of(record, "quote")))
    return risky or (check == "all-orders" and record.origin != "user")


def describe(rule: Rule, project_name: str | None = None) -> str:
    conditions = [
        _CHECKS.get(rule.check or "", "writes"),
        rule.agent and f"by {rule.agent}",
        rule.operations and f"through {' or '.join(rule.operations)}",
        rule.kinds and f"of kind {' or '.join(rule.kinds)}",
        rule.project and f"in project {project_name or rule.project}",
        rule.pattern and f"that match /{rule.pattern}/",
        rule.max_depth is not None and f"deeper than {rule.max_depth}",
    ]
    verb = {"refuse": "Refuse", "warn": "Warn of", "hold": "Hold for the operator"}[rule.action]
    return " ".join([verb, *(c for c in conditions if isinstance(c, str))]) + (
        f" ({rule.reason})" if rule.reason else ""
    )
