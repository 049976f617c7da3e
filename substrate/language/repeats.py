"""Whether two texts say the same, in words or in meaning. Taking two for one hides one, so doubt keeps both."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from substrate.language.embedder import Embedder
from substrate.language.terms import STOP_WORDS, stem, unaccented

NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nobody", "nothing", "nowhere", "neither", "nor", "without", "cannot"}
)
NUMBER_WORDS = frozenset(
    """zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred
    thousand million once twice half first second third""".split()  # noqa: SIM905
)
_FILLER = frozenset({"a", "an", "the", "that", "please", "just", "really", "also"})
_QUALIFIERS = frozenset({"only", "except", "unless", "if", "until", "but", "rarely", "hardly", "stop", "avoid"})
# An emoji is a word too: a tick or a cross may be all that tells two results apart.
_WORD = re.compile(r"[-+$€£<>]?\w+(?:[.:/-]\w+)*[%+#]*|[<>=!]=?(?= )|[\u2600-\u27bf\U0001f300-\U0001faff]")
_OVERLAP = 0.8
SAME_POINT = 0.72
# Texts on one subject are that near too, so many differing words need far more.
_FEW_WORDS, _SAME_IN_OTHER_WORDS = 3, 0.92
_OPPOSED = [("befor", "after"), ("more", "less"), ("over", "under"), ("on", "off"), ("all", "some")]
_AGAINST = frozenset(map(stem, ["avoid", "stop", "skip", "dislike", "hate", "refuse"]))
_RANKING = frozenset(map(stem, ["over", "than", "instead", "not", "before", "after"]))


class Wording(NamedTuple):
    stems: tuple[str, ...]
    numbers: tuple[str, ...]
    names: frozenset[str]
    negations: int


@lru_cache(maxsize=2048)
def wording(text: str) -> Wording:
    plain = re.sub(r"n['’]t\b", " not", unaccented(text))
    tokens = [token for token in _WORD.findall(plain) if token.casefold() not in _FILLER or token == "A"]
    if tokens[:1] == ["A"]:
        del tokens[0]
    lowered = [token.casefold() for token in tokens]
    stems = tuple(stem(token) if token.isalpha() else token for token in lowered)
    return Wording(
        stems=stems,
        numbers=tuple(t for t in lowered if t in NUMBER_WORDS or any(map(str.isdigit, t))),
        names=frozenset(s for s, t in zip(stems[1:], tokens[1:], strict=True) if not t.islower() or not t.isalpha()),
        negations=sum(token in NEGATIONS for token in lowered),
    )


def are_repeats(first: str, second: str) -> bool:
    """One is the other, word for word and in order, but for a few added words that carry no fact."""
    a, b = wording(first), wording(second)
    shorter, longer = (a, b) if len(a.stems) <= len(b.stems) else (b, a)
    if not shorter.stems:
        return first == second
    if len(shorter.stems) < _OVERLAP * len(longer.stems):
        return False
    if (shorter.numbers, shorter.negations) != (longer.numbers, longer.negations):
        return False
    remaining = iter(longer.stems)
    if not all(word in remaining for word in shorter.stems):
        return False
    added = set(longer.stems) - set(shorter.stems)
    return not added & (longer.names | set(map(stem, _QUALIFIERS)))


def share_a_word(first: str, second: str) -> bool:
    """If they do not, their nearness proves nothing: an embedder gives all words that it does not know one vector."""
    return not set(wording(first).stems).isdisjoint(wording(second).stems)


def may_conflict(first: str, second: str) -> bool:
    """Nearly the same words, with another number or a negation."""
    a, b = wording(first), wording(second)
    left, right = (set(w.stems) - set(w.numbers) - NEGATIONS - {"do", "doe"} for w in (a, b))
    alike = len(left & right) >= 0.6 * len(left | right)
    other_number = bool(a.numbers and b.numbers) and a.numbers != b.numbers
    return alike and (other_number or a.negations % 2 != b.negations % 2)


_EMPTY = frozenset(
    map(stem, STOP_WORDS | NEGATIONS | {"always", "make", "sure", "ensure", "every", "first", "must", "prior"})
)


def same_point(first: str, second: str, relatedness: float | None) -> bool:
    """Nearness in meaning proposes; opposites and lookalikes are just as near, so the words must not object."""
    if relatedness is None or relatedness < SAME_POINT or not share_a_word(first, second):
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
    """Whether they rank two things oppositely, as "tabs over spaces" and "spaces over tabs" do."""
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
