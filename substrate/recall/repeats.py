"""Whether two texts are repeats. Texts that differ in a number, a name or a negation never are."""

import re
from functools import lru_cache
from typing import NamedTuple

from substrate.recall.terms import stem, unaccented

NEGATIONS = frozenset(
    {"no", "not", "never", "none", "nobody", "nothing", "nowhere", "neither", "nor", "without", "cannot"}
)
NUMBER_WORDS = frozenset(
    """zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty hundred
    thousand million once twice half first second third""".split()  # noqa: SIM905
)
_FILLER = frozenset({"a", "an", "the", "that", "please", "just", "really", "also"})
_QUALIFIERS = frozenset({"only", "except", "unless", "if", "until", "but", "rarely", "hardly", "stop", "avoid"})
_WORD = re.compile(r"[-+$€£<>]?\w+(?:[.:/-]\w+)*[%+#]*|[<>=!]=?(?= )")
_OVERLAP = 0.8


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


def may_conflict(first: str, second: str) -> bool:
    """Nearly the same words, with another number or a negation."""
    a, b = wording(first), wording(second)
    left, right = (set(w.stems) - set(w.numbers) - NEGATIONS - {"do", "doe"} for w in (a, b))
    alike = len(left & right) >= 0.6 * len(left | right)
    other_number = bool(a.numbers and b.numbers) and a.numbers != b.numbers
    return alike and (other_number or a.negations % 2 != b.negations % 2)
