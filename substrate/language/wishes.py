"""What a prompt asks to have kept in so many words: "remember that…" and "from now on…".

Whether that is the person's own request is told by its place, since a pasted mail has the same words.
"""

import re
from typing import Literal, NamedTuple

from substrate.language.junk import says_nothing
from substrate.language.own_words import own_words
from substrate.language.terms import sentences

_MOST, _LONGEST = 5, 1000
_REMEMBER = re.compile(r"(?:^|(?<=: ))(?:(?:please|also|and),? )*remember(?: that |(?: this)?: )", re.IGNORECASE)
_LASTING = re.compile(r"\bfrom now on\b", re.IGNORECASE)
_QUESTION = re.compile(r"[?？]\W*$")


class Wish(NamedTuple):
    kind: Literal["fact", "proposed_order", "unconfirmed_fact", "unconfirmed_order"]
    content: str
    quote: str


def wishes_in(prompt: str) -> list[Wish]:
    if "remember" not in prompt.lower() and not _LASTING.search(prompt):
        return []
    # The colon of "Remember:" hands over nobody else's words.
    opening = _REMEMBER.match(prompt)
    own, wishes = own_words(prompt[opening.end() :] if opening else prompt), list[Wish]()
    for n, sentence in enumerate(sentences(prompt)):
        if len(sentence) > _LONGEST or _QUESTION.search(sentence):
            continue
        lead, lasting = _REMEMBER.search(sentence), _LASTING.search(sentence)
        if lasting:
            is_own = sentence[lead.end() if lead else 0 : lasting.end()] in own
            wishes.append(Wish("proposed_order" if is_own else "unconfirmed_order", sentence, sentence))
        elif lead and not says_nothing(fact := sentence[lead.end() :]):
            # Only other facts stand before it, if anything does.
            is_own = bool(opening and own) and [wish.kind for wish in wishes] == ["fact"] * n
            wishes.append(Wish("fact" if is_own else "unconfirmed_fact", fact, sentence))
    return list(dict.fromkeys(wishes))[:_MOST]
