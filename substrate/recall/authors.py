"""Authors' names in text. A name says who spoke, not what about, so it is kept out of the vectors of a chat."""

import re
from collections.abc import Iterable
from functools import lru_cache

from substrate.recall.terms import STOP_WORDS

MOST_AUTHORS = 500
_ROLES = frozenset({"user", "human", "assistant", "system", "tool", "bot", "agent", "anonymous", "operator"})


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
