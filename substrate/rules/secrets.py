"""The one filter that hides secrets, on every road to the disk. It reads form alone, in time linear in the text."""

from collections.abc import Iterable

from substrate.rules.secret_labels import labelled
from substrate.rules.secret_places import placed
from substrate.rules.secret_shapes import Span, shaped, well_known_keys
from substrate.rules.secret_values import HIDDEN as HIDDEN

_SHORTEST, _PASSES = 6, 4


def redacted(text: str) -> str:
    """With `[secret]` in the place of each. Hiding one can bring a label near another, so it looks again."""
    for _ in range(_PASSES):
        spans = secret_spans(text)
        if not spans:
            break
        text = without(text, spans)
    return text


def secret_spans(text: str) -> list[Span]:
    """In order, and apart."""
    if len(text) < _SHORTEST:
        return []
    small = in_small_letters(text)
    return _joined([*shaped(text), *placed(text, small), *labelled(text, small)])


def in_small_letters(text: str) -> str:
    """Of the same length: this is the one letter that would become two."""
    return text.replace("İ", "I").lower()


def holds_a_well_known_key(text: str) -> bool:
    """A private key or a vendor's token, which cannot be anything else."""
    return any(well_known_keys(text))


def without(text: str, spans: Iterable[Span]) -> str:
    kept, position = [], 0
    for start, end in _joined(spans):
        kept += [text[position:start], HIDDEN]
        position = end
    return "".join([*kept, text[position:]])


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined
