"""Whether two instructions make the same point. Taking two for one hides one of them, so doubt keeps both."""

from difflib import SequenceMatcher

from substrate.recall.embedder import Embedder
from substrate.recall.repeats import NEGATIONS, are_repeats, wording
from substrate.recall.terms import STOP_WORDS, stem

SAME_POINT = 0.72
# Texts on one subject are that near too, so many differing words need far more.
_FEW_WORDS, _SAME_IN_OTHER_WORDS = 3, 0.92
_EMPTY = frozenset(
    map(stem, STOP_WORDS | NEGATIONS | {"always", "make", "sure", "ensure", "every", "first", "must", "prior"})
)
_OPPOSED = [("befor", "after"), ("more", "less"), ("over", "under"), ("on", "off"), ("all", "some")]
_AGAINST = frozenset(map(stem, ["avoid", "stop", "skip", "dislike", "hate", "refuse"]))
_RANKING = frozenset(map(stem, ["over", "than", "instead", "not", "before", "after"]))


def same_point(first: str, second: str, relatedness: float | None) -> bool:
    """Nearness in meaning proposes; opposites and lookalikes are just as near, so the words must not object."""
    if relatedness is None or relatedness < SAME_POINT:
        return are_repeats(first, second)
    a, b = wording(first), wording(second)
    left, right = set(a.stems), set(b.stems)
    # In an instruction, "first" nearly always means "before that".
    if set(a.numbers) - {"first"} != set(b.numbers) - {"first"} or not (a.names <= right and b.names <= left):
        return False
    if (a.negations + len(left & _AGAINST) + b.negations + len(right & _AGAINST)) % 2:
        return False
    only_left, only_right = left - right, right - left
    if any({x, y} & only_left and {x, y} & only_right for x, y in _OPPOSED) or _sides_swapped(a.stems, b.stems):
        return False
    if len((only_left | only_right) - _EMPTY) > _FEW_WORDS and relatedness < _SAME_IN_OTHER_WORDS:
        return False
    # The same sentence with one word swapped is usually about another thing.
    swapped = bool(only_left - _EMPTY) and bool(only_right - _EMPTY)
    return not (swapped and SequenceMatcher(None, a.stems, b.stems).ratio() >= 0.7)


def _sides_swapped(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """As in "tabs over spaces" and "spaces over tabs"."""
    for pivot in _RANKING & set(a) & set(b):
        (a_before, a_after), (b_before, b_after) = (
            (set(s[: s.index(pivot)]) - _EMPTY, set(s[s.index(pivot) :]) - _EMPTY) for s in (a, b)
        )
        if (a_before - a_after) & (b_after - b_before) and (a_after - a_before) & (b_before - b_after):
            return True
    return False


def relatedness_to(embedder: Embedder, text: str, others: list[str]) -> list[float] | None:
    vectors = embedder.documents([text[:800], *(other[:800] for other in others)])
    return [embedder.relatedness(float(vectors[0] @ vector)) for vector in vectors[1:]] if vectors else None


def swings_back(embedder: Embedder, new: str, previous: str, earlier: list[str]) -> bool:
    """Whether a revision returns to what an earlier version said."""
    if not earlier:
        return False
    new, previous = new[:800], previous[:800]
    near = relatedness_to(embedder, new, [previous, *earlier])
    returns = [same_point(new, text, near[n] if near else None) for n, text in enumerate([previous, *earlier])]
    return not returns[0] and any(returns[1:])
