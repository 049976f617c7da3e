"""What a prompt asks to have kept: "remember that…" and "from now on…".

The words only nominate a sentence. Whether it is plainly the person's request is told by its form and its place, since
a pasted mail has the same words.
"""

import re
from typing import Literal, NamedTuple

from substrate.language.junk import says_nothing
from substrate.language.work_reports import sentences

_FLAGS = re.VERBOSE | re.IGNORECASE
_MOST, _LONGEST, _FOLLOWING = 5, 1000, 6
_SHORT_PROMPT = 500
_HINT = re.compile(r"remember|note|future|now on|here on|today on|forward|henceforth", re.IGNORECASE)
_OPENER = r"(?P<after>^|[;,:]\ |\ [-–—]\ )(?:(?:please|pls|also|and|but|so|oh|ok|okay|btw|just|now|hey|fyi),?\ )*"
_REMEMBER = re.compile(
    rf"""{_OPENER} (?P<polite>(?:can|could|would)\ you\ (?:please\ )?)? (?:i\ (?:want|need)\ you\ to\ )?
    (?: (?:remember|make\ a\ note)(?:\ this)?(?:\ for\ (?:later|next\ time|the\ future))? (?:\ that\ |:\ ?|\ [-–—]\ )
      | (?:note\ )?for\ future\ reference[:,]?\ (?:that\ )?
      | note\ for\ (?:later|the\ future)[:,]\ ? )""",
    _FLAGS,
)
_AFTERWARDS = re.compile(
    r"(?:[,;]\ |\ [-–—]\ |^)(?:so\ |please\ )*remember\ (?:that|this)(?:,?\ please)?[.!]*$", _FLAGS
)
_LASTING = re.compile(
    rf"""\bfrom\ (?:now|here|today)\ on(?:wards?|\ out)?\b | \bhenceforth\b | \bgoing\ forwards?[.!]*$
    | {_OPENER}(?: going\ forwards? | in\ (?:the\ )?future,?\ (?=please|always|never|don'?t|do\ not|use|ask)
                 | remember\ to\ (?:always|never)\b )""",
    _FLAGS,
)
_QUOTED = re.compile(r"\"[^\"]{0,300}\"|“[^”]{0,300}”|`[^`]{0,300}`|(?<!\w)'[^']{0,300}'(?!\w)")
_QUESTION = re.compile(r"[?？؟‽⁇⁈⁉]\W*$")
_INTRODUCES = re.compile(r":\s|[：\"“„«「]|(?<!\w)['‘]")
"""What follows a colon or a quotation mark may be somebody else's."""
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")


class Wish(NamedTuple):
    kind: Literal["fact", "proposed_order", "unconfirmed_fact", "unconfirmed_order"]
    content: str
    quote: str


def may_hold_a_wish(text: str) -> bool:
    return bool(_HINT.search(text))


def wishes_in(prompt: str) -> list[Wish]:
    """Questions, code and quotations ask for nothing."""
    said, wishes = sentences(prompt), list[Wish]()
    is_short = _is_one_short_line(prompt)
    for n, sentence in enumerate(said):
        if may_hold_a_wish(sentence) and len(sentence) <= _LONGEST:
            # Only other requests of the person's stand before it, if anything does.
            opening = n == len(wishes) and not any(wish.kind.startswith("unconfirmed") for wish in wishes)
            place = _Place(said[:n] if is_short else said[n - 1 : n], is_short, opening)
            wish = _wish(sentence, said[n + 1 : n + 1 + _FOLLOWING], place)
            if wish and not says_nothing(wish.content):
                wishes.append(wish)
    return list(dict.fromkeys(wishes))[:_MOST]


class _Place(NamedTuple):
    before: list[str]
    in_a_short_prompt: bool
    opens_it: bool


def _is_one_short_line(prompt: str) -> bool:
    """A list under a line that ends in a colon is part of that line."""
    first, *others = prompt.strip().splitlines() or [""]
    is_a_list = first.rstrip().endswith(":") and all(_LIST_ITEM.match(line) for line in others if line.strip())
    return len(prompt) <= _SHORT_PROMPT and (not others or is_a_list)


def _wish(sentence: str, following: list[str], place: _Place) -> Wish | None:
    own_words = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sentence)
    if sentence.endswith(":"):
        sentence = f"{sentence} {' '.join(each if each[-1] in '.!?' else each + '.' for each in following)}"[:_LONGEST]
    lead, question = _REMEMBER.search(own_words), _QUESTION.search(own_words)
    if question and not (lead and lead["polite"]):
        return None
    leads = bool(lead and not lead["after"] and not question and place.opens_it)
    if lasting := _LASTING.search(own_words):
        # It binds nobody yet, so it may also follow the person's other words.
        ahead = " ".join([*place.before, own_words[: lasting.end()]])
        is_plain = place.in_a_short_prompt and (leads or not _INTRODUCES.search(ahead))
        return Wish("proposed_order" if is_plain else "unconfirmed_order", sentence, sentence)
    if closing := _AFTERWARDS.search(own_words):
        fact = quote = sentence[: closing.start()] or "".join(place.before[-1:])
        is_whole = not following and len(place.before) == (0 if closing.start() else 1)
        is_plain = is_whole and not _INTRODUCES.search(fact)
        if _QUESTION.search(fact):
            return None
    elif lead:
        fact, quote = sentence[lead.end() : question.start() if question else None].strip(), sentence
        is_plain = leads
    else:
        return None
    return Wish("fact" if is_plain and place.in_a_short_prompt else "unconfirmed_fact", fact, quote)
