"""What a person asks, in a prompt, to have kept: "remember that…" and "from now on…"."""

import re
from typing import Literal, NamedTuple

from substrate.language.junk import says_nothing
from substrate.language.work_reports import sentences

_FLAGS = re.VERBOSE | re.IGNORECASE
_MOST, _LONGEST, _FOLLOWING = 5, 1000, 6
_HINT = re.compile(r"remember|in mind|forget|note|future|record|now on|here on|forward|henceforth", re.IGNORECASE)
_OPENER = r"(?:^|[;,:]\ |\ [-–—]\ )(?:(?:please|pls|also|and|but|so|oh|ok|okay|btw|just|now|hey|fyi),?\ )*"
_REMEMBER = re.compile(
    rf"""{_OPENER} (?P<polite>(?:can|could|would)\ you\ (?:please\ )?|i\ (?:want|need)\ you\ to\ )?
    (?: (?:remember|(?:keep|bear)\ in\ mind|(?:don'?t|do\ not|never)\ forget|make\ a\ note)
        (?:\ this)?(?:\ for\ (?:later|next\ time|the\ future))? (?:\ that\ |[:,]\ ?|\ [-–—]\ |\ (?=(?:we|i|our|my)\b))
      | (?:note\ )?for\ (?:future\ reference|the\ record)[:,]?\ (?:that\ )?
      | note\ for\ (?:later|the\ future)[:,]\ ? )""",
    _FLAGS,
)
_AFTERWARDS = re.compile(
    r"(?:[,;]\ |\ [-–—]\ |^)(?:so\ |please\ )*remember\ (?:that|this)(?:,?\ please)?[.!]*$", _FLAGS
)
_LASTING = re.compile(
    rf"""\bfrom\ (?:now|here|today)\ on(?:wards?|\ out)?\b | \bhenceforth\b
    | {_OPENER}(?:going\ forwards?|in\ (?:the\ )?future,?\ (?=please|always|never|don'?t|do\ not|use|ask))
    | \bgoing\ forwards?[.!]*$ | {_OPENER}remember\ to\ (?:always|never)\b""",
    _FLAGS,
)
_QUOTED = re.compile(r"\"[^\"]{0,300}\"|“[^”]{0,300}”|`[^`]{0,300}`|(?<!\w)'[^']{0,300}'(?!\w)")


class Wish(NamedTuple):
    kind: Literal["fact", "proposed_order"]
    content: str
    quote: str


def may_hold_a_wish(text: str) -> bool:
    return bool(_HINT.search(text))


def wishes_in(prompt: str) -> list[Wish]:
    """Questions, code and quotations ask for nothing."""
    said, wishes = sentences(prompt), []
    for n, sentence in enumerate(said):
        if may_hold_a_wish(sentence) and len(sentence) <= _LONGEST:
            wish = _wish(sentence, said[n - 1] if n else "", said[n + 1 : n + 1 + _FOLLOWING])
            if wish and not says_nothing(wish.content):
                wishes.append(wish)
    return list(dict.fromkeys(wishes))[:_MOST]


def _wish(sentence: str, before: str, following: list[str]) -> Wish | None:
    own_words = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sentence)
    if sentence.endswith(":"):
        sentence = f"{sentence} {' '.join(each if each[-1] in '.!?' else each + '.' for each in following)}"[:_LONGEST]
    lead = _REMEMBER.search(own_words)
    if own_words.endswith("?") and not (lead and lead["polite"]):
        return None
    if _LASTING.search(own_words):
        return Wish("proposed_order", sentence, sentence)
    if closing := _AFTERWARDS.search(own_words):
        fact = sentence[: closing.start()] or before
        return Wish("fact", fact, fact) if not fact.endswith("?") else None
    if lead:
        return Wish("fact", sentence[lead.end() :].strip().removesuffix("?"), sentence)
    return None
