"""Whether a note says anything. Junk is stored and found like any note, but earns no line of a briefing."""

import re
from functools import lru_cache

from substrate.language.terms import STOP_WORDS, stem
from substrate.model.records import Memory

_LONGEST = 200
_WORD = re.compile(r"[^\W_]+(?:['’][a-z]+)?")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_IDENTIFIER = re.compile(r"\w[_./:=@]\w|[a-z][A-Z]|[A-Z]{2,}-\d")
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "abcdefghijklmnopqrstuvwxyz")
# Words that a note can be made of without being about anything: placeholders, small talk, and talk about the note.
_EMPTY = frozenset(
    map(
        stem,
        """test todo tbd fixme wip tmp temp foo bar baz qux blah lorem ipsum dolor sit amet dummy placeholder sample
        example junk scratch draft untitled misc random whatever stuff thing something nothing anything none null
        undefined na n etc filler number one two three
        ok okay k yes yeah yep no nope sure fine good great nice cool thanks thank thx hi hello hey world bye goodbye
        please sorry hmm hm um uh lol wow right alright got understood acknowledged confirmed agreed sound look morning
        note noted memory entry item text content message remember remembered reminder self save saved store stored
        ignore delete check see try again later now today here just another more some new really still all
        user agent assistant said say asked ask replied answered told wants continue go ahead proceed next left off
        done did work worked task completed finished started session conversation question update change made
        important idea think maybe not don't doesn't it's that's let's i'm""".split(),  # noqa: SIM905
    )
)


def is_junk(memory: Memory) -> bool:
    """Only a plain note can be, and none that someone pinned."""
    if memory.pinned or memory.kind in ("tattoo", "checkpoint", "mistake", "message"):
        return False
    if memory.kind == "todo" and memory.title:
        # Its title is the task that left it, beside which "more tests" says enough.
        return False
    text = f"{memory.title or ''} {memory.content}"
    if memory.is_order or memory.kind == "todo":
        # "Tabs." and "Do not ask." are whole orders, and "Changelog" is an item.
        return text.isascii() and len(text.split()) == 1 and not any(map(_tells, _WORD.findall(text.casefold())))
    return says_nothing(text)


def says_nothing(text: str) -> bool:
    """It names no subject, or is a word by itself. In doubt it says something."""
    text = text.strip()
    if len(text) > _LONGEST or len(_UNSPACED.findall(text)) > 3:
        return False
    words = [word.casefold().replace("’", "'") for word in _WORD.findall(text)]
    if not any(map(_tells, words)):
        return True
    return len(set(words)) == 1 and not _IDENTIFIER.search(text)


@lru_cache(maxsize=4096)
def _tells(word: str) -> bool:
    letters = word.rstrip("0123456789")
    if len(letters) < 2 or letters in STOP_WORDS or stem(letters) in _EMPTY:
        return False
    return not _is_mashed(letters)


def _is_mashed(word: str) -> bool:
    """A run of keys, a repeated syllable, or many letters with no vowel."""
    if len(word) < 3 or not word.isascii():
        return False
    if any(word in row or (len(word) > 4 and word[:4] in row) for row in _KEYBOARD):
        return True
    return bool(re.fullmatch(r"(.)\1+|(.{2,4})\2{2,}|[^aeiouy\d]{7,}|[asdfghjkl]{7,}", word))
