"""Fetches and orders what a briefing may hold."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from neo4j import Record

from substrate.briefing.bearing import ORDERS
from substrate.briefing.sections import Entry, Material, counted_kinds, kinds_chosen, newest_kinds
from substrate.briefing.working_tree import ChangedFiles
from substrate.briefing.worth import Candidate, Occasion, by_worth
from substrate.engine.citing import TRACE_VERSION
from substrate.engine.projects import Projects
from substrate.graph.background import background
from substrate.identity.review import agenda
from substrate.identity.rulebook import rules_of
from substrate.language.embedder import Embedder, Vector
from substrate.language.junk import is_junk
from substrate.language.repeats import SAME_POINT, are_repeats, same_point, wording
from substrate.ledger.chain import Ledger
from substrate.memory.recall import WEAK_FIT
from substrate.model import clock, ladder
from substrate.model.kinds import KINDS
from substrate.model.records import EVERYWHERE, Calibration, Checkpoint, Evidence, Memory, Standing, memory_from
from substrate.model.requests import Caller
from substrate.model.rule_files import loaded_by
from substrate.rules.enforce import DEFAULTS, describe
from substrate.search.candidates import Scope
from substrate.search.searcher import Finder

DAMAGED = "damaged"
"""The id of the line that stands in for rules that were tampered with."""
# A match on a later chunk, such as a calibration's domain, counts for a little less than one on its opening.
_LEAST_BEARING, _ASIDE = 0.08, 0.06
# The orders nearest to a task show what it is about, in the words that orders use.
_FEEDBACK, _FEEDBACK_FROM, _FEEDBACK_ABOVE = 0.3, 5, 20
_PRIORITY = 0.01
_NEWEST, _NEWEST_OF = 2, {"checkpoint": 20, "journal": 1, "stance": 3}
_NEAREST, _TENSIONS, _CANDIDATES = 10, 3, 200
_LATELY_SECONDS = 7 * 86400
_SESSIONS, _STILL_ACTIVE_SECONDS = 4, 3 * 86400
_SHORTEST_LINE, _LEAD = 60, 35
_PROJECT_RULES, _SPARE_CANDIDATES = 2000, 20
_GROWING: list[str] = [kind for kind, row in KINDS.items() if kind in kinds_chosen("by bearing") and not row.order]


class _Group(NamedTuple):
    """What is asked of one kind."""

    kind: str
    limit: int
    ranked: bool = False
    vectors: bool = False
    grows: bool = False


class _Tested(NamedTuple):
    standing: Standing
    priority: int


@dataclass
class Gatherer:
    finder: Finder
    ledger: Ledger
    projects: Projects
    caller: Caller
    gap: float

    def gather(self, scope: Scope, task: str | None, budget: int, changed: ChangedFiles | None = None) -> Material:
        graph = self.finder.graph
        of_notes = replace(scope, kinds=kinds_chosen("by search"))
        fetching = background.submit(self._extras, scope, budget)
        nearest, vector = self._nearest_notes(of_notes, task)
        weighing = background.submit(self._notes, of_notes, nearest, changed, budget)
        rules, waiting = self._rules(scope), agenda(graph, scope, 1) if scope.lens.present else []
        groups, totals = self._groups(scope, task, vector, budget)
        groups |= self._newest(scope, budget)
        groups["checkpoint"] = _handoffs(groups["checkpoint"], self.caller, groups["todo"])
        groups["todo"].sort(key=lambda entry: entry.memory.branch not in (None, self.caller.branch))
        notes, extras = weighing.result(), fetching.result()
        totals |= dict(zip(counted_kinds(), extras["counts"], strict=True))
        pinned, contradicted = [_entry(scope, **row) for row in extras["pinned"]], set(extras["contradicted"])
        among_groups = {entry.memory.id: entry for entries in groups.values() for entry in entries}
        pinned = [among_groups.get(entry.memory.id, entry) for entry in pinned]
        shown_first = {entry.memory.id for entry in pinned if entry.memory.kind != "checkpoint"}
        groups = {kind: [e for e in entries if e.memory.id not in shown_first] for kind, entries in groups.items()}
        for entry in chain(pinned, notes, *groups.values()):
            entry.contradicted = entry.memory.id in contradicted
            entry.learned_in = learned_elsewhere(entry.memory, self.projects, scope)
        for entry in groups["instruction"]:
            # A revision has no key, and is not what the file says.
            rule, own = entry.memory, self.projects.chosen(None)
            if rule.import_key and self.projects.canonical(rule.project) == own != EVERYWHERE:
                entry.loaded_by = loaded_by(rule.ref or "")
        decided = [] if task else _decided_in(groups["checkpoint"][:1], notes)
        notes = [entry for entry in notes if entry not in decided]
        tensions = [(_entry(scope, **first), _entry(scope, **second)) for first, second in extras["tensions"]]
        uncounted = {kind for kind in (*counted_kinds(), *_GROWING) if totals[kind] >= _most_counted(budget)}
        return Material(
            self.caller.session, groups, totals, uncounted, notes, rules, waiting, tensions, pinned, decided
        )

    def _extras(self, scope: Scope, budget: int) -> Record:
        """What is pinned, the counts of what is too much to fetch, and the tensions."""
        (extras,) = self.finder.graph.rows(
            "briefing_extras",
            pinned=budget // _SHORTEST_LINE,
            counted=list(counted_kinds().values()),
            most=_most_counted(budget),
            tensions=_TENSIONS,
            characters=budget,
            **scope.parameters(),
        )
        return extras

    def _notes(self, scope: Scope, nearest: dict[str, float], changed: ChangedFiles | None, budget: int) -> list[Entry]:
        """As many as could fit, the worthiest first."""
        graph, paths = self.finder.graph, changed.paths() if changed and scope.lens.present else []
        citing = graph.column("citing", projects=scope.projects, paths=paths, version=TRACE_VERSION) if paths else []
        rows = graph.value(
            "briefing_candidates",
            deliberate=counted_kinds()["note"],
            ids=[*nearest, *citing[:_CANDIDATES]],
            each=budget // _SHORTEST_LINE + _SPARE_CANDIDATES,
            lately=clock.shift(scope.lens.as_of, -_LATELY_SECONDS),
            **scope.parameters(),
        )
        candidates = {row[0]: Candidate(*row) for row in rows}
        reasons, room = {}, 1.3 * budget
        for weighed in by_worth(list(candidates.values()), Occasion(scope.lens.as_of, nearest, paths, set(citing))):
            room -= _LEAD + len(candidates[weighed.id].opening)
            reasons[weighed.id] = weighed.reason
            if room < 0:
                break
        rows = (
            graph.value("briefed_notes", ids=list(reasons), characters=budget, **scope.parameters()) if reasons else []
        )
        entries = {entry.memory.id: entry for entry in (_entry(scope, **row) for row in rows)}
        return _distinct([replace(entries[id], reason=reason) for id, reason in reasons.items() if id in entries])

    def _rules(self, scope: Scope) -> dict[str, str]:
        rules, author = rules_of(self.finder.graph, self.ledger, scope.lens.known_at), self.caller.author
        if rules is None:
            return {DAMAGED: "The operator's rules were tampered with, so writes are refused. Tell your user."}
        return {
            rule.id: describe(rule, self.projects.name(rule.project or ""))
            for rule in rules
            if rule not in DEFAULTS
            and (rule.project is None or rule.project in scope.projects)
            and (self.caller.operator or (rule.agent or author).casefold() == author.casefold())
        }

    def _nearest_notes(self, scope: Scope, task: str | None) -> tuple[dict[str, float], Vector | None]:
        """Each with its score, and the task's vector. The search adds each hit's neighbours in the graph."""
        if not task:
            return {}, None
        answer = self.finder.searcher(scope).search(task, _NEAREST, scope.lens.as_of)
        most = _NEAREST if answer.fit >= WEAK_FIT else 2
        return {found.passage.id: min(1.0, found.score) for found in answer.found[:most]}, answer.vector

    def _groups(
        self, scope: Scope, task: str | None, vector: Vector | None, budget: int
    ) -> tuple[dict[str, list[Entry]], dict[str, int]]:
        """The first entries of each kind, and how many there are in all."""
        embedder, tested, ranked = self.finder.embedder, self._tested(scope), kinds_chosen("by bearing")
        most = budget // _SHORTEST_LINE
        groups = [
            _Group(kind, most, True, kind in ORDERS, kind in _GROWING) for kind in ranked if kind != "instruction"
        ]
        # Which of these a reader has already is decided later, so all are fetched.
        groups.append(_Group("instruction", _PROJECT_RULES, ranked=True))
        groups += [_Group(kind, budget) for kind in kinds_chosen("all")]
        by_words, hits = {}, []
        # Shared words mislead when a task is matched to a standing order, so they count only with no vectors.
        if task and vector is None:
            answer = self.finder.searcher(replace(scope, kinds=ranked)).search(task, 40, scope.lens.as_of)
            by_words = {found.passage.id: found.score for found in answer.found}
            hits = [(found.passage.kind, found.passage.id) for found in answer.found]
        elif vector is not None:
            found, _ = self.finder.indexes(replace(scope, kinds=_GROWING)).by_vector(vector, 4 * _NEAREST, 1)
            hits = [(hit.kind, hit.id) for hit in found]
        rows = self.finder.graph.rows(
            "briefing_groups",
            groups=[group._asdict() for group in groups],
            first=[identifier for identifier, test in tested.items() if test.standing == "regressed"],
            priorities={identifier: test.priority for identifier, test in tested.items()},
            characters=budget,
            vector=None if vector is None else vector.tolist(),
            by_words=by_words,
            near={kind: [identifier for its_kind, identifier in hits if its_kind == kind] for kind in _GROWING},
            each=_most_counted(budget),
            embedder=embedder.name,
            # Neo4j's similarity is (1 + cosine) / 2.
            least=(1 + embedder.cosine(_LEAST_BEARING)) / 2,
            aside=(embedder.cosine(_ASIDE) - embedder.cosine(0)) / 2,
            **scope.parameters(),
        )
        first, totals = {}, {}
        for kind, total, found_rows in rows:
            entries = list(filter(_earns_a_line, (_entry(scope, **row) for row in found_rows)))
            for entry in entries:
                entry.standing, entry.priority = tested.get(
                    entry.memory.id, _Tested("recorded", entry.memory.importance)
                )
                if entry.bearing and vector is not None:
                    entry.bearing = embedder.relatedness(2 * entry.bearing - 1)
            if kind in ORDERS and vector is not None:
                entries = _reordered(entries)
            first[kind] = _one_slot_each(entries, embedder) if kind == "calibration" else entries
            totals[kind] = total
        return first, totals

    def _newest(self, scope: Scope, budget: int) -> dict[str, list[Entry]]:
        limits = {kind: _NEWEST_OF.get(kind, _NEWEST) for kind in newest_kinds()}
        rows = self.finder.graph.rows(
            "briefing_newest",
            limits=limits,
            most=max(limits.values()),
            characters=budget,
            session=self.caller.session,
            **replace(scope, kinds=list(limits)).parameters(),
        )
        found = {kind: list(filter(_earns_a_line, (_entry(scope, **row) for row in first))) for kind, first in rows}
        return {kind: found.get(kind, []) for kind in limits}

    def _tested(self, scope: Scope) -> dict[str, _Tested]:
        tested = {}
        for properties, pieces in self.finder.graph.rows("tested_calibrations", known_at=scope.lens.known_at):
            calibration, evidence = Calibration(**properties), [Evidence(**piece) for piece in pieces]
            tested[calibration.id] = _Tested(
                ladder.standing(calibration, evidence, self.gap), ladder.priority(calibration, evidence, self.gap)
            )
        return tested


def _most_counted(budget: int) -> int:
    """More than could be shown, so the footer can always say that some are left out."""
    return 100 + budget // _LEAD


def learned_elsewhere(memory: Memory, projects: Projects, scope: Scope) -> str | None:
    if memory.learned_in and memory.learned_in not in scope.projects:
        return projects.name(memory.learned_in)
    return None


def _entry(
    scope: Scope,
    properties: dict[str, Any],
    length: int,
    outdated_by: str | None,
    bearing: float = 0.0,
    vector: list[float] | None = None,
) -> Entry:
    memory = memory_from(properties)
    suspect = memory.state_known_at(scope.lens.known_at).status == "suspect"
    return Entry(memory, length, suspect, bearing, vector, outdated_by=outdated_by)


def _earns_a_line(entry: Entry) -> bool:
    """An order binds until it is retired, so one that is outdated stays, and is marked."""
    memory = entry.memory
    is_past = entry.outdated_by and (memory.kind == "profile" or not memory.is_order)
    return not is_past and not is_junk(memory)


def _reordered(entries: list[Entry]) -> list[Entry]:
    near = sorted((entry for entry in entries if entry.bearing and entry.vector), key=lambda entry: -entry.bearing)
    lift = {}
    if len(near) > _FEEDBACK_ABOVE:
        vectors = np.array([entry.vector for entry in near], dtype=np.float32)
        likeness = _FEEDBACK * vectors @ vectors[:_FEEDBACK_FROM].mean(axis=0)
        lift = {entry.memory.id: float(how) for entry, how in zip(near, likeness, strict=True)}
    return sorted(
        entries,
        key=lambda e: (e.standing != "regressed", -e.bearing - lift.get(e.memory.id, 0) - _PRIORITY * e.priority),
    )


def _one_slot_each(entries: list[Entry], embedder: Embedder) -> list[Entry]:
    """Of the wordings of one point the first is shown, unless another has more authority."""
    width = next((len(entry.vector) for entry in entries if entry.vector), 1)
    vectors = np.array([entry.vector or [0.0] * width for entry in entries], dtype=np.float32).reshape(-1, width)
    cosines = vectors @ vectors.T
    leader = list(range(len(entries)))
    for later, earlier in np.argwhere(np.tril(cosines, -1) >= embedder.cosine(SAME_POINT)):
        how = embedder.relatedness(float(cosines[later, earlier]))
        if leader[later] == later and same_point(entries[later].memory.content, entries[earlier].memory.content, how):
            leader[later] = leader[earlier]
    slots: dict[str, list[Entry]] = {}
    for n, entry in enumerate(entries):
        slots.setdefault(entries[leader[n]].memory.content.casefold(), []).append(entry)
    shown = (
        min(slot, key=lambda e: (e.standing != "regressed", e.memory.origin not in ("user", "operator")))
        for slot in slots.values()
    )
    return [replace(entry, other_wordings=len(slot) - 1) for entry, slot in zip(shown, slots.values(), strict=True)]


def _handoffs(newest: list[Entry], caller: Caller, open_items: list[Entry]) -> list[Entry]:
    """The one to go on from, and then the others. A small job or another branch's must not hide unfinished work."""
    with_open_items = {entry.memory.session for entry in open_items}

    def precedence(handoff: Checkpoint, latest: str) -> tuple[bool, bool, bool, bool]:
        is_unfinished = handoff.in_progress or (handoff.unresolved and not handoff.itemised)
        is_done_with = bool(handoff.task_seen) and not is_unfinished and handoff.session not in with_open_items
        elsewhere = None not in (caller.branch, handoff.branch) and caller.branch != handoff.branch
        is_old = clock.seconds_between(handoff.at, latest) > _STILL_ACTIVE_SECONDS
        return handoff.session != caller.session, is_old, elsewhere, is_done_with

    handoffs = [
        (entry, memory)
        for entry in newest
        if isinstance(memory := entry.memory, Checkpoint) and (memory.session == caller.session or _tells_work(memory))
    ]
    if not handoffs:
        return []
    latest = max(memory.at for _, memory in handoffs)
    first, _ = min(handoffs, key=lambda pair: precedence(pair[1], latest))
    return [first, *(entry for entry, _ in handoffs if entry is not first)][:_SESSIONS]


def _tells_work(handoff: Checkpoint) -> bool:
    parts = (handoff.files, handoff.done, handoff.decisions, handoff.unresolved, handoff.in_progress)
    return not handoff.task_seen or any(parts)


def _decided_in(handoff: list[Entry], notes: list[Entry]) -> list[Entry]:
    """The decisions that a session stored. Its handoff holds no copy, which would outlive a change of mind."""
    sessions = {entry.memory.session for entry in handoff if getattr(entry.memory, "task_seen", None)}
    return [entry for entry in notes if entry.memory.kind == "decision" and entry.memory.session in sessions][:3]


def _distinct(entries: list[Entry]) -> list[Entry]:
    """Two notes can be repeats only if they hold the same numbers, which spares most comparisons."""
    kept: list[Entry] = []
    alike: dict[tuple[str, ...], list[tuple[set[str], str]]] = {}
    for entry in entries:
        text = entry.memory.content
        said = wording(text)
        stems, others = set(said.stems), alike.setdefault(said.numbers, [])
        if not any((stems <= theirs or theirs <= stems) and are_repeats(text, other) for theirs, other in others):
            others.append((stems, text))
            kept.append(entry)
    return kept
