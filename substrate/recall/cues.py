"""Cheap signs of what a turn in a conversation does. They are English, and elsewhere simply stay off."""

import re

ASKS, ENDS_ASKING, DATES, TELLS = 1, 2, 4, 8

_DATES = re.compile(
    r"\b(yesterday|today|tonight|tomorrow|ago|last|next|recently|since|weekends?|weeks?|months?|years?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|(19|20)\d\d)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(I|my|we|our)\b", re.IGNORECASE)
_ASKS_FOR_A_TIME = re.compile(
    r"^\W*(when|how long|since when)\b|\b(what|which) (year|month|day|date|time)\b", re.IGNORECASE
)


def read(text: str) -> int:
    return (
        ASKS * ("?" in text or "？" in text)
        | ENDS_ASKING * text.rstrip().endswith(("?", "？"))
        | DATES * bool(_DATES.search(text))
        | TELLS * bool(_FIRST_PERSON.search(text))
    )


def asks_for_a_time(query: str) -> bool:
    return bool(_ASKS_FOR_A_TIME.search(query))
