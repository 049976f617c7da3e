"""Whether a title is still true of a new text. A false title does more harm than none, so doubt drops it."""

from difflib import SequenceMatcher

from substrate.language.claims import differing_sentences, opposites
from substrate.language.repeats import NEGATIONS, Wording, wording
from substrate.language.terms import STOP_WORDS, stem
from substrate.model.records import Memory

_COMPARED = 4000
_EMPTY = frozenset(map(stem, STOP_WORDS)) - NEGATIONS
_REVERSALS = frozenset(
    map(
        stem,
        """abandon anymore avoid ban cancel deprecate disable drop forbid former instead longer obsolete over rather
        reject remove replace retire reverse revert stop than undo unsupported withdraw""".split(),  # noqa: SIM905
    )
)


def lasting_title(old: Memory, content: str) -> str | None:
    return old.title if old.title and still_fits(old.title, old.content, content) else None


def still_fits(title: str, old: str, new: str) -> bool:
    taken_out, put_in = differing_sentences(old, new)
    heading, before, after = wording(title), wording(taken_out[:_COMPARED]), wording(put_in[:_COMPARED])
    claimed, now = set(heading.stems) - _EMPTY, {*after.stems, *wording(new[:_COMPARED]).stems}
    gone, come = _changed_words(before, after)
    if any(_same_word(word, other) for word in claimed - now for other in gone):
        return False
    most_stands = 2 * len(taken_out) < len(old)
    turned = (
        before.negations != after.negations
        or (gone | come) & _REVERSALS
        or opposites(set(before.stems) - set(after.stems), set(after.stems) - set(before.stems))
    )
    if most_stands and claimed.isdisjoint([*before.stems, *after.stems]) and not come & _REVERSALS:
        return True
    if turned or not _same_order(before, after) or not set(heading.numbers) <= now | (set() if come else claimed):
        return False
    values = {*before.numbers, *after.numbers, *before.names, *after.names}
    return gone | come <= values or (claimed <= now and not claimed & _REVERSALS)


def _changed_words(before: Wording, after: Wording) -> tuple[set[str], set[str]]:
    """Those that went and those that came, but for mended spellings."""
    gone, come = set(before.stems) - set(after.stems) - _EMPTY, set(after.stems) - set(before.stems) - _EMPTY
    if len(gone) == len(come) == 1:
        (first,), (second,) = gone, come
        if (first + second).isalpha() and first[0] == second[0] and SequenceMatcher(None, first, second).ratio() > 0.8:
            return set(), set()
    return gone, come


def _same_word(first: str, second: str) -> bool:
    """As Postgres is PostgreSQL."""
    return first == second or (min(len(first), len(second)) > 4 and first[:5] == second[:5])


def _same_order(before: Wording, after: Wording) -> bool:
    shared = (set(before.stems) & set(after.stems)) - _EMPTY
    left, right = ([word for word in dict.fromkeys(text.stems) if word in shared] for text in (before, after))
    return left == right
