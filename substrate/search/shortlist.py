"""What a search fetches for its best hits: their passages, and what the graph ties to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import JsonValue

from substrate.graph.database import Graph
from substrate.model.citations import CitedRow, CitingParameters
from substrate.model.kinds import Kind
from substrate.model.records import Status, Tier
from substrate.search.candidates import Scope, read_hits
from substrate.search.hops import HopRequest, Way
from substrate.search.ranking import Hit, Turn

_NEIGHBOURS_OF_A_SEED = 8
_NO_CITING = CitingParameters(own=[""], version=0, traced_kinds=[""], characters=0)
"""Of the same types as real ones, so that Neo4j needs no second plan."""
_Role = Literal["hit", "turn", "linked", "newer"]


@dataclass(slots=True)
class Passage:
    """What a result shows of a memory, at one of its chunks: the `passage` fragment."""

    id: str
    kind: Kind
    title: str | None
    name: str | None
    author: str | None
    ref: str | None
    at: str
    tier: Tier
    status: Status
    state_at: list[str] | None
    state_status: list[Status] | None
    project: str
    agent: str
    heading: str | None
    length: int
    """Of the whole content."""
    links: list[tuple[str, str, bool, str | None]] | None
    """Each relation, the other memory's id, whether the link comes from it, and its opening. None if it has no link."""
    outdated_by: str | None
    text: str
    aside: tuple[dict[str, JsonValue], int, int] | None
    """Of a chunk beyond the content: the memory's properties, and where the chunk starts and ends."""
    cited: CitedRow | None = None
    """If the search asked for citations, and it may have some."""


class Wanted(NamedTuple):
    hits: Sequence[Hit]
    turns: Sequence[Turn] = ()
    """Turns of chats that no index offered."""
    seeds: Sequence[str] = ()
    """The ids of the hits whose links are followed."""
    outdatable: Sequence[str] = ()
    """The ids of the hits that a later note may replace."""


class Shortlist(NamedTuple):
    passages: list[Passage]
    neighbours: list[Hit]
    """What the graph added. Their passages come first."""
    links: list[tuple[str, str]]
    """The ids of a seed and of what it links to."""
    newer: dict[str, str]
    """For each outdated hit, the id of the memory that holds the present value."""
    likely: list[tuple[str, str]]
    """The ids of a hit and of a later note that may well replace it."""


class _Neighbour(NamedTuple):
    hit: Hit
    passage: Passage


class Shortlister:
    """Serves one search, and caches what it has fetched.

    A search asks for its hops together with the passages of its best hits so far. The hops seldom change which are
    best, so it then seldom needs another query.
    """

    def __init__(self, graph: Graph, scope: Scope, citing: CitingParameters | None = None) -> None:
        self._graph, self._scope, self._citing = graph, scope, citing
        self._passages: dict[tuple[str, int], Passage | None] = {}
        self._turns: dict[Turn, list[_Neighbour]] = {}
        self._linked: dict[str, list[_Neighbour]] = {}
        self._newer: dict[str, _Neighbour] = {}
        self._likely: dict[str, list[str]] = {}

    def shortlist(self, wanted: Wanted) -> Shortlist:
        self.fetch(wanted)
        linked = [(seed, neighbour) for seed in wanted.seeds for neighbour in self._linked.get(seed, ())]
        newer = {old: self._newer[old] for old in wanted.outdatable if old in self._newer}
        neighbours = [neighbour for turn in wanted.turns for neighbour in self._turns[turn]]
        neighbours += [*(neighbour for _, neighbour in linked), *newer.values()]
        own = filter(None, (self._passages[hit.id, hit.chunk] for hit in wanted.hits))
        return Shortlist(
            passages=[*(neighbour.passage for neighbour in neighbours), *own],
            neighbours=[neighbour.hit for neighbour in neighbours],
            links=[(seed, neighbour.hit.id) for seed, neighbour in linked],
            newer={old: neighbour.hit.id for old, neighbour in newer.items()},
            likely=[(old, new) for old in wanted.outdatable for new in self._likely.get(old, ())],
        )

    def fetch(self, wanted: Wanted, hops: HopRequest | None = None) -> list[Way]:
        """Ask for what is not cached yet, in one query. Return the ways that the hops found."""
        unlinked = {passage.id for passage in self._passages.values() if passage and passage.links is None}
        seeds = [seed for seed in wanted.seeds if seed not in self._linked and seed not in unlinked]
        hits = [hit for hit in wanted.hits if (hit.id, hit.chunk) not in self._passages or hit.id in seeds]
        turns = [turn for turn in wanted.turns if turn not in self._turns]
        if not (hits or turns or hops):
            return []
        ((found, likely, ways),) = self._graph.rows(
            "shortlist",
            hits=[[hit.id, hit.chunk, hit.id in seeds] for hit in hits],
            turns=[list(turn) for turn in turns],
            fan_out=_NEIGHBOURS_OF_A_SEED,
            hops=(hops or HopRequest([], []))._asdict(),
            with_citations=bool(self._citing),
            **(self._citing or _NO_CITING),
            **self._scope.steady_parameters(),
        )
        self._passages |= {(hit.id, hit.chunk): None for hit in hits}
        self._turns |= {turn: [] for turn in turns}
        self._linked |= {seed: [] for seed in seeds}
        self._likely |= dict(likely)
        for role, source, row, fields, cited in found:
            self._keep(role, source, row, Passage(**fields, cited=cited))
        return list(map(Way._make, ways))

    def _keep(self, role: _Role, source: str | int, row: Sequence[JsonValue], passage: Passage) -> None:
        """`source` is the chunk of a hit, or the id of the hit that led to a neighbour."""
        if role == "hit":
            self._passages[passage.id, int(source)] = passage
            return
        neighbour = _Neighbour(read_hits([row])[0], passage)
        if role == "turn":
            self._turns[neighbour.hit.thread or "", neighbour.hit.position or 0].append(neighbour)
        elif role == "linked":
            self._linked[str(source)].append(neighbour)
        else:
            self._newer[str(source)] = neighbour
