"""What marks a turn of a conversation: its authors' names, and cheap signs of what it does."""

import re
from collections.abc import Iterable
from functools import lru_cache

from substrate.language.terms import STOP_WORDS

MOST_AUTHORS = 500
_PROMPTERS = ("user", "human")
_ROLES = frozenset({*_PROMPTERS, "assistant", "system", "tool", "bot", "agent", "anonymous", "operator"})
# Stored chunks hold these bits, and older ones also 2, so none may change its meaning.
ASKS, DATES, TELLS, NAMES, ONE_OF_SEVERAL = 1, 4, 8, 16, 32
_DATES = re.compile(
    r"\b(yesterday|today|tonight|tomorrow|ago|last|next|recently|since|weekends?|weeks?|months?|years?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|(19|20)\d\d)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(I|my|we|our)\b", re.IGNORECASE)
_NAMES = re.compile(r'\b[a-z]+ [A-Z][a-z]{2}|["“]')
_ABOUT_THE_ASKER = re.compile(r"\b(I|my|me)\b", re.IGNORECASE)
_ABOUT_THE_ANSWERER = re.compile(r"\b(?<!can )(?<!could )(?<!would )(?<!will )your?\b", re.IGNORECASE)
_ASKS_FOR_A_TIME = re.compile(
    r"^\W*(when|how long|since when)\b|\b(what|which) (year|month|day|date|time)\b", re.IGNORECASE
)


@lru_cache(maxsize=4096)
def _spellings(author: str) -> tuple[str, ...]:
    """The whole name and, of several words, the first."""
    names = dict.fromkeys([author, *author.split()[:1]])
    telling = (name for name in names if len(name) > 1 and name.casefold() not in _ROLES)
    # "Will" is a name only when it is written as one.
    return tuple(re.escape(n) if n.casefold() in STOP_WORDS | {"may"} else f"(?i:{re.escape(n)})" for n in telling)


@lru_cache(maxsize=1024)
def _pattern(authors: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(sorted((name for author in authors for name in _spellings(author)), key=len, reverse=True))
    return re.compile(rf",? ?(?<![\w/-])(?:{names or '(?!)'})(?:['’]s)?(?![\w/-])")


def is_named(author: str, text: str) -> bool:
    return bool(_pattern((author,)).search(text))


def without_names(text: str, authors: Iterable[str]) -> str:
    bare = _pattern(tuple(authors)).sub("", text)
    return bare if re.search(r"\w", bare) else text


def read_cues(text: str, *, whole: bool = True) -> int:
    return (
        ASKS * ("?" in text or "？" in text)
        | DATES * bool(_DATES.search(text))
        | TELLS * bool(_FIRST_PERSON.search(text))
        | NAMES * bool(_NAMES.search(text))
        | ONE_OF_SEVERAL * (not whole)
    )


def is_prompter(author: str) -> bool:
    return author.casefold() in _PROMPTERS


def asks_for_a_time(query: str) -> bool:
    return bool(_ASKS_FOR_A_TIME.search(query))


def roles_asked_about(query: str) -> tuple[str, ...]:
    """In a chat with an assistant, "you" and "I" name the speakers."""
    if _ABOUT_THE_ANSWERER.search(query):
        return ("assistant",)
    return _PROMPTERS if _ABOUT_THE_ASKER.search(query) else ()
