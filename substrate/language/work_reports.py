"""Reads an agent's reply for its own account of the work: what it did, what it decided, and what it left.

It goes by the layout and the grammar of English reports. Code and quotations are passed over.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from substrate.language.junk import says_nothing
from substrate.language.terms import STOP_WORDS, flat, stem, words

_FLAGS = re.VERBOSE | re.IGNORECASE
_MOST_ITEMS, _MOST_DECISIONS = 12, 3
_LINE, _ACCOUNT = 300, 240
_BULLET = re.compile(r"(?P<indent>[ \t]{0,12})(?:[-*+•]|\d{1,2}[.)])\s+(?:\[(?P<box>[ xX])\]\s*)?")
_EMPHASIS = re.compile(r"\*\*|^#{1,6}\s+|(?<!\w)__(?=\w+ )|[✅❌⚠️⏳🔲⬜☐]")
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?:(?<=[.!?])|(?<=[.!?][\"”)]))\s+|(?<=[。！？])")
_NAMES_WHAT_IS_LEFT = re.compile(
    r"""\b(?: to-?\ ?dos? | remain(?:s|ing)? | outstanding | pending | unfinished | unresolved | deferred | leftovers?
    | next\ (?:steps?|up|time|session) | up\ next | follow[-\ ]?ups? | loose\ ends? | for\ (?:later|tomorrow)
    | open(?:\ (?:items?|points?|questions?|issues?|work|tasks?|ends?))?$ | left(?:\ (?:to|for|open|over|undone)\b|$)
    | still\ (?:to|needs?|needed|missing|open|have\ to|broken|failing) | yet | blocked
    | not\ (?:done|finished|covered|implemented|addressed|included|handled)
    | (?:did\ ?n[o']t|could\ ?n[o']t)\ (?:get\ to|finish|do)
    | ^before\ (?:\w+\ ){0,2}(?:releas|merg|ship|deploy|launch|go(?:ing)?\ live)\w* | ^next$ )""",
    _FLAGS,
)
_NOTHING_LEFT = re.compile(
    r"^\W*(?:none|nothing|n/a)\b|\b(?:nothing|no\ \w+(?:\ \w+)?)\ (?:else\ )?(?:is\ |are\ )?"
    r"(?:left|remain|outstanding|pending|open|still)",
    _FLAGS,
)
_SAYS_IT_IS_LEFT = re.compile(
    r"""\bstill\ (?: needs?\b | (?:has|have)\ to | to\ (?:do|be|come|write|add) | missing | open | pending | outstanding
      | un(?:done|tested|finished|written|fixed|handled) | lacks? | a\ (?:stub|to-?do) )
    | \b(?:i|we)(?:\ have\ ?n[o']t|'ve\ not|\ did\ ?n[o']t)\b [^.;]{0,160} \byet\b | \b(?:have|has)\ yet\ to\b
    | \b(?:is|are|has|have)(?:\ ?n[o']t)\ (?:yet\ )?(?:been\ )?(?:\w+ed|done|written|built|run)(?:\ \w+)?\ yet\b
    | \bnot\ yet\ (?:been\ )?(?:\w+ed|done|written|built|run)\b
    | \b(?:did\ ?n[o']t|have\ ?n[o']t|could\ ?n[o']t)\ (?:get|got|gotten)\ (?:a?round\ )?to\b | \bran\ out\ of\ time\b
    | \bremains?\ (?:to\ be|open|undone|unfinished|outstanding)
    | \b(?:what|all\ that)(?:'s|\ is)?\ (?:left|remains)\ is\b
    | \b(?:the\ )?(?:only|one|last)\ (?:thing|piece|step|item)\ (?:left|remaining)\b
    | \bthe\ remaining\ (?:work|step|task)\ is
    | \b(?:left|leaving|leave|deferred|postponed|parked)\b [^.;]{0,160}
      \b(?:for|until|to)\ (?:later|tomorrow|next\ \w+|a\ (?:follow|later|separate)|another\ (?:day|session|pr))""",
    _FLAGS,
)
_HANGS_ON = re.compile(r"(?:which|because|since|so|but|as|once|if|when|its?|they|their|this|that|not)\b")
_OFFERS = re.compile(
    r"\b(?:let me know|if you(?:'d| would)? (?:like|want)|want me to|shall i|happy to)\b", re.IGNORECASE
)
_DECIDES = re.compile(
    r"""\b(?: decided | decision: | chose(?:n)? | (?:went|going|go)\ with | settled\ on | opted | agreed\ (?:on|to|that)
    | stick(?:ing)?\ with | ruled\ out | (?:we|i)(?:'ll|\ will)\ (?:use|keep|stay|standardi[sz]e)
    | let'?s\ (?:use|keep|stay|drop|switch) | (?:i|we)\ (?:picked|rejected)
    | (?:used?|using|kept|picked|switched)\b [^.;]{1,120} \b(?:instead\ of|rather\ than) )""",
    _FLAGS,
)
_UNDECIDED = re.compile(r"(?:\bnot|n't|\bnever|\bif|\bwhether|\bcould|\bmight|\bonce)\b(?: \w+){0,3} ?$", re.IGNORECASE)
_SAYS_IT_IS_DONE = re.compile(
    r"""(?:^|\b(?:i|we|i've|we've|and|also|have|has\ been|is|are)\ )(?:also\ |now\ |just\ )?
    (?:[a-z]{2,}[^e\W]ed|wrote|written|rewrote|made|built|ran|done|set\ up|put|took|sent|in\ place)\b | \bnow\b""",
    _FLAGS,
)
_DOUBT = re.compile(
    r"n't\b|\b(?:not|never|yet|still|will|would|could|should|needs?|if|once|started|tried|partly|partially|half|skipped"
    r"|looked|failed|blocked|reverted|postponed|deferred|planned|except)\b|'ll\b|\?",
    re.IGNORECASE,
)
# These say that something is to be done, and not what.
_OF_ANY_ITEM = frozenset(
    map(
        stem,
        """still need needed missing open pending outstanding remain left yet not haven hasn isn aren didn get add
        write update make fix implement create finish done later follow thing please note also well too""".split(),  # noqa: SIM905
    )
)


class Report(NamedTuple):
    account: str
    """How it opens, which is where an agent says what it did or found."""
    decided: list[str]
    left: list[str]
    done: list[str]
    """The sentences that say, with no reservation, that something was done."""


class _Line(NamedTuple):
    text: str
    depth: int | None
    """The indent of a list's item."""
    box: str | None
    is_heading: bool


def read_report(reply: str) -> Report:
    left, others = _split_off_what_is_left(list(_lines(reply)))
    statements = [sentence for sentence in others if not sentence.endswith("?") and not _OFFERS.search(sentence)]
    items = (shortened(item.rstrip(".;, "), _LINE) for item in left if _is_an_item(item))
    done = [sentence for sentence in statements if _SAYS_IT_IS_DONE.search(sentence) and not _DOUBT.search(sentence)]
    return Report(
        account=_account(statements),
        decided=decisions_among(statements),
        left=list(dict.fromkeys(items))[:_MOST_ITEMS],
        done=[shortened(sentence, _LINE) for sentence in done[:_MOST_ITEMS]],
    )


def sentences(text: str) -> list[str]:
    """Of its prose."""
    return [sentence for line in _lines(text) for sentence in _sentences(line.text)]


def decisions_among(statements: list[str]) -> list[str]:
    found = ((sentence, _DECIDES.search(sentence)) for sentence in statements if not sentence.endswith("?"))
    decided = [sentence for sentence, sign in found if sign and not _UNDECIDED.search(sentence[: sign.start()][-80:])]
    return [shortened(sentence, _LINE) for sentence in decided[:_MOST_DECISIONS]]


def finishes(done: list[str], item: str) -> bool:
    """Whether one of these sentences names all that the item does, or nearly all of a long one."""
    wanted = subject_terms(item)
    needed = len(wanted) if len(wanted) < 5 else 0.8 * len(wanted)
    return bool(wanted) and any(len(wanted & subject_terms(sentence)) >= needed for sentence in done)


def are_one_item(first: str, second: str) -> bool:
    """As in "add the changelog entry" and "the changelog entry is still missing"."""
    a, b = subject_terms(first), subject_terms(second)
    return len(a & b) >= 0.85 * len(a | b) if a and b else first.casefold() == second.casefold()


@lru_cache(maxsize=4096)
def subject_terms(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text) if word.casefold() not in STOP_WORDS) - _OF_ANY_ITEM


def shortened(text: str, most: int) -> str:
    line = flat(text[: 4 * most])
    if len(line) <= most:
        return line
    return (line[:most].rpartition(" ")[0] or line[: most - 1]).rstrip(".,;:") + "…"


def _lines(text: str) -> Iterator[_Line]:
    fenced = False
    for raw in text.replace("’", "'").splitlines():
        line = raw.strip()
        if line.startswith(("```", "~~~")):
            fenced ^= line.count(line[:3]) == 1
        elif line and not fenced and not line.startswith((">", "|", "---")):
            bullet = _BULLET.match(raw)
            body = raw[bullet.end() :].strip() if bullet else line
            is_heading = body.startswith("#") or (body.startswith("**") and body.rstrip(":").endswith("**"))
            depth = len(bullet["indent"]) if bullet else None
            yield _Line(_EMPHASIS.sub("", body).strip(), depth, bullet and bullet["box"], is_heading)


def _sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def _split_off_what_is_left(lines: list[_Line]) -> tuple[list[str], list[str]]:
    """The items that are left, and every other sentence."""
    left: list[str] = []
    others: list[str] = []
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        if line.box == " ":
            left.append(line.text)
            continue
        for sentence in _sentences(line.text):
            lead, _, rest = sentence.partition(": ")
            is_last = line.text.endswith(sentence)
            if is_last and (sentence.endswith(":") or line.is_heading or _is_a_label(line)) and not rest:
                if _leads_to_what_is_left(sentence):
                    under = _under(line, lines[position : position + 10 * _MOST_ITEMS])
                    position += len(under)
                    left += _items(under)
            elif rest and _leads_to_what_is_left(lead):
                left += _listed(rest)
            elif _SAYS_IT_IS_LEFT.search(sentence) and not _NOTHING_LEFT.search(sentence):
                before, rest = _parted(sentence)
                others += before
                left += [] if sentence.endswith("?") else _each_that_is_left(rest)
            else:
                others.append(sentence)
    return left, others


def _is_a_label(line: _Line) -> bool:
    return line.depth is None and len(line.text.split()) < 4 and line.text[-1:].isalpha()


def _leads_to_what_is_left(lead: str) -> bool:
    """Not "Fixed the remaining warnings:", which leads to what was done."""
    last = re.split(r"[,;] (?:but |and )?| [-–—] ", lead.rstrip(": "))[-1].partition(" (")[0]
    sign = _NAMES_WHAT_IS_LEFT.search(last)
    if not sign or len(last.split()) > 12 or _NOTHING_LEFT.search(last):
        return False
    is_done = _SAYS_IT_IS_DONE.search(last[: sign.start()]) or re.search(
        r"\b(?:done|fixed|resolved)$", last[sign.end() :]
    )
    return not is_done or last.lower().startswith(("suggested", "recommended"))


def _under(lead: _Line, following: list[_Line]) -> list[_Line]:
    """The list that follows a lead, or else the one paragraph."""
    under = []
    for line in following:
        if line.depth is None or (lead.depth is not None and line.depth <= lead.depth):
            break
        under.append(line)
    if not under and lead.depth is None:
        return [line for line in following[:1] if not line.is_heading and not line.text.endswith(":")]
    return under


def _items(lines: list[_Line]) -> list[str]:
    """What is nested under an item is part of it."""
    items: list[str] = []
    for line in lines:
        if line.depth is None:
            items += [item for sentence in _sentences(line.text) for item in _listed(sentence)]
        elif items and line.depth > (lines[0].depth or 0):
            items[-1] += f"{' ' if items[-1].endswith(':') else '; '}{line.text}"
        elif line.box not in ("x", "X"):
            items.append(line.text)
    return items


def _listed(text: str) -> list[str]:
    """A list within a sentence. It is cut only where each part can stand alone."""
    for separator in (
        r";\s+(?:and\s+)?|(?:^|,?\s(?:and\s)?)\(?\d\)\s",
        r",\s+(?:and|then|plus)\s+|,\s+|\s+and\s+(?=(?:an?|the)\s)",
    ):
        parts = [part for part in re.split(separator, text) if part]
        whole = all(part.count("(") == part.count(")") and not part.count("`") % 2 for part in parts)
        hangs_on = any(_HANGS_ON.match(part) for part in parts)
        if len(parts) > 1 and whole and not hangs_on and all(len(part.split()) > 1 for part in parts):
            return parts
    return [text]


def _parted(sentence: str) -> tuple[list[str], str]:
    """Of "I added the flag, but the docs still need an example", the two halves."""
    before, *rest = re.split(r"(?:,? but|;|, though| [-–—]) ", sentence, maxsplit=1)
    stands_alone = rest and len(subject_terms(rest[0])) > 1 and not re.search(r"\b(?:it|they|them)\b", rest[0])
    if stands_alone and not _SAYS_IT_IS_LEFT.search(before):
        return [before + "."], rest[0]
    return [], sentence


def _each_that_is_left(sentence: str) -> list[str]:
    """Two items in one sentence are finished one at a time."""
    clauses = re.split(r",? and (?=(?:I|we|the) )|; ", sentence)
    return clauses if all(map(_SAYS_IT_IS_LEFT.search, clauses)) else [sentence]


def _is_an_item(text: str) -> bool:
    return not (_NOTHING_LEFT.search(text) or _OFFERS.search(text) or not subject_terms(text))


def _account(statements: list[str]) -> str:
    account = ""
    for sentence in statements:
        if says_nothing(sentence):
            continue
        if account and len(account) + len(sentence) > _ACCOUNT:
            break
        account = f"{account}{' ' if account.endswith(('.', '!', '。')) else '; '}{sentence}" if account else sentence
    return shortened(account, _ACCOUNT)
