"""What ranking works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from substrate.recall.periods import Period

Turn = tuple[str, int]


class Hit(NamedTuple):
    """A chunk that an index or the graph offered, with what ranking needs of its memory."""

    id: str
    chunk: int
    kind: str
    at: str
    author: str
    thread: str | None
    position: int | None
    importance: int
    confidence: float
    tags: Sequence[str]
    size: int
    cues: int
    score: float
    wanted: bool = True
    status: str = "active"
    tier: str = "long"
    matched: Sequence[int] = ()


@dataclass(frozen=True)
class Question:
    text: str
    now: datetime
    terms: Sequence[str] = ()
    exact: frozenset[int] = frozenset()
    """The positions in `terms` of identifiers."""
    names: frozenset[int] = frozenset()
    """The positions in `terms` of authors' names."""
    period: Period | None = None


@dataclass
class Pools:
    """Vector scores are cosines above the model's own baseline. A floor is the score of a full pool's last hit."""

    vector: list[Hit] = field(default_factory=list)
    text: list[Hit] = field(default_factory=list)
    vector_floor: float = 0.0
    text_floor: float = 0.0


@dataclass(slots=True)
class Candidate:
    hit: Hit
    cosine: float = 0.0
    vector: float = 0.0
    text: float = 0.0
    strength: float = 0.0
    matched: int = 0
    """A bit for each term of the question that it holds."""
    parts: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
