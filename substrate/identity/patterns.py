"""Which pattern a mistake belongs to, and which calibrations speak to it: by spelling, then by meaning."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TypeVar

from substrate.graph.database import Graph
from substrate.memory.engine import Call
from substrate.memory.lookup import load
from substrate.model.records import Calibration, Memory, Mistake
from substrate.recall.paraphrases import relatedness_to, same_point
from substrate.recall.scope import Scope
from substrate.recall.terms import stem, words

M = TypeVar("M", bound=Memory)
_NEAREST = 12
_MISSPELT = 0.83
# A few words are thin evidence, so a name that is only fairly near needs the whole lesson to agree.
_NAME_ALONE, _NAME_WITH_LESSON, _LESSON = 0.68, 0.4, 0.6
_RESEMBLES = 0.3


def phrase(pattern: str) -> str:
    return re.sub(r"[\s_-]+", " ", pattern).casefold()


def by_spelling(graph: Graph, scope: Scope, pattern: str) -> str | None:
    rows = graph.rows("spelled_patterns", projects=scope.projects)
    return next((row["id"] for row in rows if _spelled_alike(pattern, row["pattern"])), None)


def _spelled_alike(first: str, second: str) -> bool:
    a, b = words(phrase(first)), words(phrase(second))
    return first == second or (len(a) == len(b) > 0 and all(map(_same_word, a, b)))


def _same_word(a: str, b: str) -> bool:
    may_be_misspelt = a.isalpha() and min(len(a), len(b)) > 4 and a[0] == b[0]
    return stem(a) == stem(b) or (may_be_misspelt and SequenceMatcher(None, a, b).ratio() >= _MISSPELT)


def by_meaning(call: Call, scope: Scope, pattern: str, lesson: str) -> tuple[str | None, list[str]]:
    """The pattern that it belongs to, and the names of those that it only resembles."""
    near = _nearest(call, scope, lesson, Mistake)
    names = relatedness_to(call.engine.embedder, phrase(pattern), [phrase(m.pattern) for m in near]) if near else None
    lessons = relatedness_to(call.engine.embedder, lesson, [m.lesson() for m in near]) if near else None
    scored = sorted(zip(names or (), lessons or (), near, strict=False), key=lambda row: -row[0] - row[1])
    for name, whole, mistake in scored:
        same_numbers = re.findall(r"\d+", pattern) == re.findall(r"\d+", mistake.pattern)
        if same_numbers and (name >= _NAME_ALONE or (name >= _NAME_WITH_LESSON and whole >= _LESSON)):
            return mistake.pattern_id, []
    return None, list(dict.fromkeys(m.pattern for name, whole, m in scored if name + whole >= 2 * _RESEMBLES))[:3]


def calibrations_saying(call: Call, scope: Scope, correction: str) -> list[Calibration]:
    near = _nearest(call, scope, correction, Calibration)
    return _saying(call, correction, [(calibration, calibration.content) for calibration in near])


def pattern_corrected_by(call: Call, scope: Scope, principle: str) -> str | None:
    near = _nearest(call, scope, principle, Mistake)
    return next((m.pattern_id for m in _saying(call, principle, [(m, m.correction) for m in near])), None)


def _saying(call: Call, text: str, worded: list[tuple[M, str]]) -> list[M]:
    near = relatedness_to(call.engine.embedder, text, [words for _, words in worded]) if worded else None
    return [memory for (memory, words), how in zip(worded, near or (), strict=False) if same_point(text, words, how)]


def _nearest(call: Call, scope: Scope, text: str, kind: type[M]) -> list[M]:
    embedder = call.engine.embedder
    if not (vectors := embedder.documents([text[:800]])):
        return []
    narrowed = replace(scope, kinds=[kind.__name__.lower()])
    hits, _ = call.indexes(narrowed).by_vector(vectors[0], _NEAREST, 1)
    return [memory for memory in load(call.graph, [hit.id for hit in hits]) if isinstance(memory, kind)]
