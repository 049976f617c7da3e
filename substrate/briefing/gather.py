"""Fetches and orders what a briefing may hold."""

from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest

from substrate.briefing.groups import ORDERS, Entry, Group, Task, fetch_groups
from substrate.identity.agenda import agenda
from substrate.identity.rulebook import rules_of
from substrate.memory.engine import Call
from substrate.memory.recall import WEAK_FIT
from substrate.model import clock
from substrate.model.records import Checkpoint
from substrate.model.replies import AgendaItem
from substrate.recall.embedder import Vector
from substrate.recall.repeats import are_repeats
from substrate.recall.scope import Scope
from substrate.rules.matching import DEFAULTS, describe

_NOTES = ["observation", "fact", "decision", "message"]
_BY_BEARING = ["calibration", "preference", "profile", "style", "work", "harness", "reflection"]
_NEWEST = {"checkpoint": 20, "journal": 1, "stance": 3, "experiment": 2}
_IMPORTANT, _NEAREST, _TENSIONS = 5, 10, 3
_LATELY_SECONDS = 7 * 86400
_SESSIONS = 4
_SHORTEST_LINE = 60


@dataclass
class Material:
    session: str
    groups: dict[str, list[Entry]] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)
    notes: list[Entry] = field(default_factory=list)
    rules: list[tuple[str, str]] = field(default_factory=list)
    agenda: list[AgendaItem] = field(default_factory=list)
    tensions: list[tuple[Entry, Entry]] = field(default_factory=list)

    def of(self, *kinds: str) -> list[Entry]:
        """Several kinds in turn, so that none crowds out another."""
        return _interleaved(*(self.groups.get(kind, []) for kind in kinds))

    @property
    def empty(self) -> bool:
        return not self.notes and not self.rules and not self.agenda and not any(self.totals.values())


def gather(call: Call, scope: Scope, task: str | None, budget: int) -> Material:
    material = Material(session=call.caller.session, rules=_rules(call, scope))
    nearest, vector = _nearest_notes(call, scope, task)
    groups = [Group(kind, budget // _SHORTEST_LINE, True, kind in ORDERS) for kind in _BY_BEARING]
    groups += [Group(kind, limit) for kind, limit in (_NEWEST | {"tattoo": budget}).items()]
    material.groups, material.totals = fetch_groups(call, scope, groups, Task(task, vector), budget)
    material.groups["checkpoint"] = _handoffs(material.groups["checkpoint"], call.caller.session)
    (extras,) = call.graph.rows(
        "briefing_extras",
        ids=nearest,
        # With no task, as at a session's start, the last days' notes are the best guess at what bears on the work.
        newest=0 if task else _NEAREST,
        lately=clock.shift(scope.lens.as_of, -_LATELY_SECONDS),
        important=_IMPORTANT,
        tensions=_TENSIONS,
        characters=budget,
        **replace(scope, kinds=_NOTES).parameters(),
    )
    near, newest, important = ([Entry.read(row, scope) for row in extras[n]] for n in ("chosen", "newest", "important"))
    material.notes = _distinct(_interleaved(near, important, newest))
    contradicted = set(extras["contradicted"])
    for entry in chain(material.notes, *material.groups.values()):
        entry.contradicted = entry.memory.id in contradicted
    material.tensions = [(Entry.read(a, scope), Entry.read(b, scope)) for a, b in extras["tensions"]]
    material.agenda = agenda(call, scope, 1) if scope.lens.present else []
    return material


def _handoffs(newest: list[Entry], session: str) -> list[Entry]:
    """A session that only talked, and whose agent wrote no checkpoint, must not push out unfinished work."""

    def only_talked(entry: Entry) -> bool:
        memory = entry.memory
        return (
            isinstance(memory, Checkpoint) and bool(memory.task_seen) and not memory.files and memory.session != session
        )

    return [*[e for e in newest if not only_talked(e)][:_SESSIONS], *[e for e in newest if only_talked(e)][:2]]


def _rules(call: Call, scope: Scope) -> list[tuple[str, str]]:
    rules = rules_of(call, scope.lens.known_at)
    if rules is None:
        return [("damaged", "The operator's rules were tampered with, so writes are refused. Tell your user.")]
    return [
        (rule.id, describe(rule, call.projects.name(rule.project or "")))
        for rule in rules
        if rule not in DEFAULTS
        and (rule.project is None or rule.project in scope.projects)
        and (call.caller.operator or (rule.agent or call.caller.author).casefold() == call.caller.author.casefold())
    ]


def _nearest_notes(call: Call, scope: Scope, task: str | None) -> tuple[list[str], Vector | None]:
    """The search adds each hit's neighbours in the graph."""
    if not task:
        return [], None
    answer = call.searcher(replace(scope, kinds=_NOTES)).search(task, _NEAREST, scope.lens.as_of)
    return [found.passage["id"] for found in answer.found[: _NEAREST if answer.fit >= WEAK_FIT else 2]], answer.vector


def _interleaved(*lists: list[Entry]) -> list[Entry]:
    return [entry for row in zip_longest(*lists) for entry in row if entry]


def _distinct(entries: list[Entry]) -> list[Entry]:
    kept: list[Entry] = []
    for entry in entries:
        if not any(are_repeats(entry.memory.content, other.memory.content) for other in kept):
            kept.append(entry)
    return kept
