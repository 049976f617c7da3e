"""Holds a drafted write to the rules, inside its transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from substrate.ledger.draft import Draft
from substrate.model.errors import SubstrateError
from substrate.model.ids import short
from substrate.model.records import CURRENT, STANDING_ORDERS, SUCCESSION, Link, Memory, Proposal, Record, Rule
from substrate.rules.matching import DEFAULTS, Writer, applies, describe, in_force

DAMAGED = "damaged"


@dataclass
class Verdict:
    refusal: SubstrateError | None = None
    held: str | None = None
    warnings: list[str] = field(default_factory=list)


def enforce(draft: Draft, writer: Writer) -> Verdict:
    """A refused draft is emptied but for the refusal. A held one keeps its memories, as candidates."""
    if not draft.added and not draft.changed:
        return Verdict()
    if draft.rules is None and not writer.operator:
        return _refuse(draft, DAMAGED, damaged())
    broken, retired = _broken(draft, writer)
    if rule := next((rule for rule in broken if rule.action == "refuse"), None):
        return _refuse(draft, rule.id, _refusal(rule))
    verdict = Verdict(warnings=[_cited(rule) for rule in broken if rule.action == "warn"])
    why = next((_cited(rule) for rule in broken if rule.action == "hold"), None) or _overrules_the_person(
        retired, writer
    )
    if why and _hold(draft, writer, why):
        verdict.held = f"It waits for the operator's `substrate review`, and has no effect until then. {why}"
    return verdict


def require_allowed(draft: Draft, writer: Writer) -> None:
    """Refuse by rolling the write back, with no event: for the curator, which would meet it at every run."""
    if draft.rules is None and not writer.operator:
        raise damaged()
    if rule := next((rule for rule in _broken(draft, writer)[0] if rule.action == "refuse"), None):
        raise _refusal(rule)


def _broken(draft: Draft, writer: Writer) -> tuple[list[Rule], list[Record]]:
    """The rules that apply, and the records that the draft retires."""
    changed = [record.model_copy(update=state._asdict()) for record, state in draft.changed.values()]
    deepened = [new for new in changed if new.depth > draft.changed[new.id][0].depth]
    retired = [new for new in changed if new.status not in CURRENT]
    broken = [
        rule
        for rule in _rules(draft)
        if any(applies(rule, writer, record) for record in (*draft.added, *deepened))
        or any(applies(rule, writer, record, added=False) for record in retired)
    ]
    return broken, retired


def screen(draft: Draft, writer: Writer, record: Record) -> SubstrateError | None:
    """For one record of a batch, which must not take the others down with it."""
    rule = next((r for r in _rules(draft) if r.action != "warn" and applies(r, writer, record)), None)
    if rule:
        draft.refusals.append(rule.id)
    return _refusal(rule) if rule else None


def any_rule_stops(stored: list[dict[str, Any]], writer: Writer) -> Callable[[Record], bool]:
    rules = [rule for rule in in_force(stored) if rule.action != "warn"]
    return lambda record: any(applies(rule, writer, record) for rule in rules)


def damaged() -> SubstrateError:
    return SubstrateError(
        "RULES_DAMAGED",
        "a rule was edited or removed outside the ledger, so no agent may write; the operator can see which with "
        "`substrate verify`, and then restore it or run `substrate rule reseal`",
    )


def _rules(draft: Draft) -> list[Rule]:
    return list(DEFAULTS) if draft.rules is None else in_force(draft.rules)


def _cited(rule: Rule) -> str:
    return f"Rule {rule.id if rule in DEFAULTS else short(rule.id)}: {describe(rule)}."


def _refusal(rule: Rule) -> SubstrateError:
    remedy = "Store where it is kept, not its value." if rule.check == "secrets" else "Only the operator can retire it."
    code = "RULE_REFUSED" if rule.max_depth is None else "REFLECTION_DEPTH_EXCEEDED"
    return SubstrateError(code, f"{_cited(rule)} {remedy}")


def _refuse(draft: Draft, rule: str, refusal: SubstrateError) -> Verdict:
    draft.added.clear()
    draft.changed.clear()
    draft.reseal = False
    draft.refusals.append(rule)
    return Verdict(refusal)


def _overrules_the_person(retired: list[Record], writer: Writer) -> str | None:
    """The quote must be newer than the memory, or the words that made it would serve to undo it."""
    for memory in retired:
        theirs = isinstance(memory, Memory) and memory.kind in STANDING_ORDERS and memory.origin in ("user", "operator")
        if theirs and not writer.operator and (writer.heard_at or "") <= memory.recorded_at:
            return (
                f"{short(memory.id)} came from the person, so changing it takes a quote of what they have just typed."
            )
    return None


def _hold(draft: Draft, writer: Writer, why: str) -> bool:
    """Return whether there was anything to hold."""
    replacing = [r for r in draft.added if isinstance(r, Link) and r.relation in SUCCESSION]
    tattoos = [
        record for record, state in draft.changed.values() if record.status == "candidate" and state.status == "active"
    ]
    archives = [record.id for record, state in draft.changed.values() if state.status == "archived"]
    adds = [memory for memory in draft.memories if memory.status != "candidate"]
    if not (adds or tattoos or archives or replacing):
        return False
    for memory in adds:
        memory.status = "candidate"
    draft.added = [record for record in draft.added if not any(record is link for link in replacing)]
    for record, _ in list(draft.changed.values()):
        depth = draft.changed.pop(record.id)[1].depth
        draft.change(record, depth=depth)
    # A candidate tattoo already waits for the operator.
    if not tattoos:
        replaces = [f"{link.source} {link.relation} {link.target}" for link in replacing]
        ids = [memory.id for memory in adds]
        draft.add(
            Proposal(status="candidate", agent=writer.name, why=why, adds=ids, replaces=replaces, archives=archives)
        )
    return True
