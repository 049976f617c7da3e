"""Finds the later notes that give another value for what an earlier one says. It retires nothing.

Comparing words only nominates a pair, as a MAY_OUTDATE edge. The judge, a local model, then decides what it becomes.
"""

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from substrate.engine.projects import Projects
from substrate.graph.background import background
from substrate.graph.database import Graph
from substrate.language import replacement
from substrate.language.claims import with_its_title
from substrate.language.models import Judge
from substrate.language.repeats import are_repeats
from substrate.model.clock import Lens
from substrate.model.kinds import STATING
from substrate.model.records import Origin
from substrate.search.candidates import Scope
from substrate.search.searcher import Finder

_COMPARED_TOGETHER, _JUDGED_TOGETHER = 100, 24
_NEAREST, _SHARING_A_SUBJECT = 6, 4
_SUBJECTS, _MOST_OF_A_SUBJECT = 8, 50
_RELATED = 0.3
_DOUBTS_FOR_EACH = 3
_READ = 2400
_THE_PERSON = ("user", "operator")
_a_caller_waits = threading.Semaphore()
_EdgeType = Literal["MAY_OUTDATE", "LIKELY_OUTDATES", "OUTDATES", "DISPUTES"]


class _Edge(TypedDict):
    earlier: str
    later: str
    type: _EdgeType
    nearness: float


class _Sought(TypedDict):
    """A new note, as `notes_to_compare` takes it."""

    id: str
    near: list[tuple[str, float]]
    """The ids of the nearest notes, each with its cosine."""
    spaces: list[str]


class ComparedNote(NamedTuple):
    id: str
    project: str
    origin: Origin
    title: str | None
    content: str
    since: str
    event: int
    place: int
    """Among the memories of its write."""
    replaced: list[str]
    """The texts of some notes that it outdates."""

    @property
    def order(self) -> tuple[str, int, int]:
        return self.since, self.event, self.place


class ComparedPair(NamedTuple):
    earlier: ComparedNote
    later: ComparedNote
    nearness: float

    @property
    def statements(self) -> replacement.Statements | None:
        texts = (with_its_title(note.title, note.content) for note in (self.earlier, self.later))
        return replacement.statements(next(texts), next(texts), self.nearness)

    @property
    def edge_type(self) -> _EdgeType:
        """If the later one gives another value. What the person said is only disputed by an agent's note."""
        return "DISPUTES" if self.earlier.origin in _THE_PERSON and self.later.origin not in _THE_PERSON else "OUTDATES"

    @property
    def changes_back(self) -> bool:
        """The later one says again what the earlier replaced, so the judge has found before that both cannot hold."""
        return any(are_repeats(text, self.later.content) for text in self.earlier.replaced)

    def edge(self, relation: _EdgeType) -> _Edge:
        return {"earlier": self.earlier.id, "later": self.later.id, "type": relation, "nearness": self.nearness}


def compare_some(finder: Finder, projects: Projects, now: str) -> bool:
    """Compare one batch of new notes by their words, and return whether more may wait."""
    graph, embedder = finder.graph, finder.embedder
    rows = graph.rows("uncompared_notes", limit=_COMPARED_TOGETHER, embedder=embedder.name, read=_READ)
    if not rows or not embedder.ready:
        return False
    notes = {row["note"]["id"]: ComparedNote(**row["note"]) for row in rows}
    sought = [_sought(finder, projects, now, notes[row["note"]["id"]], row["vector"]) for row in rows]
    found: dict[str, list[ComparedPair]] = {}
    for identifier, other, cosine in graph.rows(
        "notes_to_compare",
        notes=sought,
        kinds=STATING,
        subjects=_SUBJECTS,
        most=_MOST_OF_A_SUBJECT,
        each=_SHARING_A_SUBJECT,
        least=embedder.cosine(_RELATED),
        read=_READ,
    ):
        earlier, later = sorted((notes[identifier], ComparedNote(**other)), key=lambda note: note.order)
        if earlier.order < later.order:
            found.setdefault(identifier, []).append(ComparedPair(earlier, later, embedder.relatedness(cosine)))
    edges = {(edge["later"], edge["earlier"]): edge for pairs in found.values() for edge in _nominated(pairs)}

    def store(graph: Graph) -> None:
        if edges:
            graph.rows("hold_writers")
            graph.rows("add_outdating", pairs=list(edges.values()), format=replacement.FORMAT)
        graph.rows("mark_compared", ids=list(notes))

    graph.transaction(store)
    return len(rows) == _COMPARED_TOGETHER


def _sought(finder: Finder, projects: Projects, now: str, note: ComparedNote, stored: list[float] | None) -> _Sought:
    embedder = finder.embedder
    scope = Scope(Lens.of(now, None, None), projects.members(projects.canonical(note.project)), list(STATING))
    vectors = [np.array(stored, np.float32)] if stored else embedder.documents([note.content[:800]]) or []
    hits = [hit for vector in vectors for hit in finder.indexes(scope).by_vector(vector, _NEAREST + 1, 0)[0]]
    near = [(hit.id, embedder.cosine(hit.score)) for hit in hits if hit.id != note.id]
    return {"id": note.id, "near": near, "spaces": scope.spaces(finder.graph.identity, embedder.name)}


def _nominated(pairs: Iterable[ComparedPair]) -> list[_Edge]:
    doubtful = []
    for pair in pairs:
        said = pair.statements
        if said and (score := replacement.word_score(said)) >= 0:
            doubtful.append((score, pair))
    return [pair.edge("MAY_OUTDATE") for _, pair in sorted(doubtful, reverse=True)[:_DOUBTS_FOR_EACH]]


def judge_some(graph: Graph, judge: Judge) -> bool:
    """Have the judge read one batch of doubtful pairs, and return whether it had any."""
    rows = [] if judge.is_off else graph.rows("doubtful_pairs", limit=_JUDGED_TOGETHER, read=_READ)
    if not rows:
        return False
    pairs = [
        ComparedPair(ComparedNote(**earlier), ComparedNote(**later), nearness) for earlier, later, nearness in rows
    ]
    edges = _judged(judge, pairs)

    def store(graph: Graph) -> None:
        graph.rows("hold_writers")
        # A doubt may have been withdrawn while the judge read.
        still = graph.column("drop_doubts", pairs=[[pair.later.id, pair.earlier.id] for pair in pairs])
        standing = [edge for edge in edges if [edge["later"], edge["earlier"]] in still]
        graph.rows("add_outdating", pairs=standing, format=replacement.FORMAT)

    graph.transaction(store)
    return True


def judge_at_once(graph: Graph, judge: Judge, identifier: str, nominees: Mapping[str, float]) -> bool:
    """Have a new note judged against the first few `nominees`, which are ids with their nearness.

    Return whether that drew an edge. Only one caller waits at a time, never for a download, and never for long.
    Whatever is left undecided here is nominated again in the background.
    """
    if judge.is_off or not judge.is_fetched():
        return False
    others = list(nominees)[:_DOUBTS_FOR_EACH]
    notes = {note.id: note for note in graph.typed(ComparedNote, "stated_notes", ids=[identifier, *others], read=_READ)}
    own = notes.pop(identifier, None)
    if own is None:
        return False
    pairs = []
    for other in notes.values():
        earlier, later = sorted((own, other), key=lambda note: note.order)
        pairs.append(ComparedPair(earlier, later, nominees[other.id]))
    if not _a_caller_waits.acquire(blocking=False):
        return False

    def read() -> list[_Edge]:
        try:
            return _judged(judge, pairs)
        finally:
            _a_caller_waits.release()

    try:
        edges = background.submit(read).result(judge.patience)
    except TimeoutError:
        return False

    def store(graph: Graph) -> None:
        graph.rows("hold_writers")
        graph.rows("drop_doubts", pairs=[[edge["later"], edge["earlier"]] for edge in edges])
        graph.rows("add_outdating", pairs=edges, format=replacement.FORMAT)

    if edges:
        graph.transaction(store)
    return bool(edges)


def _judged(judge: Judge, pairs: Sequence[ComparedPair]) -> list[_Edge]:
    read = [(pair, said) for pair in pairs if (said := pair.statements)]
    return [
        pair.edge(pair.edge_type if verdict > 0 or pair.changes_back else "LIKELY_OUTDATES")
        for (pair, _), verdict in zip(read, replacement.verdicts(judge, [said for _, said in read]), strict=True)
        if verdict > (replacement.LIKELY if pair.edge_type == "OUTDATES" else 0)
    ]


def withdraw_old_marks(graph: Graph) -> None:
    """Turn an older release's edges back into nominations, which hide nothing until the judge has read them."""
    graph.write("withdraw_old_marks", format=replacement.FORMAT)


class Outdating(NamedTuple):
    later: str
    earlier: str
    disputed: bool


def outdating_of(graph: Graph, scope: Scope, ids: Sequence[str]) -> list[Outdating]:
    return graph.typed(Outdating, "outdating_of", ids=list(ids), **scope.parameters())
