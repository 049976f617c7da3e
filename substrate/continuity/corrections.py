"""Whether a prompt reads as a correction of the agent. English only; it suggests, and stores nothing."""

import re

_YOU = r"\b(?:you|u)"
_DID = r"(?:\w+ed|broke|left|made|put|ran|said|told|took|wrote|got|read|went|kept|did|undid|overwrote|threw)"
_OPENER = r"(?:^\W*|[.!?]\s+)(?:actually|no+|nope|wait)\b[,.!:]*\s+(?:actually,? )?"
_HABIT = r"(?:use|prefer|run|call|write|keep|put|name|deploy|indent)"
_SAME_SENTENCE = r"(?:[^.?!\n]|\.(?!\s))"
_SIGNS = (
    r"\bi(?:'ve| have)? (?:already |just |explicitly |specifically |only )*(?:told you|asked (?:you|for)|said|meant)\b",
    r"\bi (?:didn'?t|did not|never) (?:ask|say|tell|mean|approve)\b",
    r"\b(?:not|isn'?t) what (?:i|we) (?:asked|said|meant|wanted|agreed)",
    rf"{_YOU}(?:'re| are| were|r) (?:wrong|mistaken|confusing|ignoring|guessing|supposed|not listening|still)\b",
    rf"{_YOU}(?:'re| are| were|r) (?:doing it again|\w+ing the wrong|over\w+ing)\b",
    rf"{_YOU} (?:keep|always|never|didn'?t|did not|haven'?t|shouldn'?t have|should have|made (?:\w+ )?up)\b",
    rf"{_YOU} (?:forgot|missed|ignored|broke|misread|misunderstood|claimed|invented|hallucinated|assumed|skipped)\b",
    rf"{_YOU}(?:'ve| have)? (?:just )?{_DID}\b[^.?!\n]{{0,120}}\b(?:again|wrong|but|without|instead|not|though)\b",
    rf"(?:^|[.!?,]\s+){_YOU}(?:'ve| have)? (?:just )?{_DID}\b[^?]*$",
    r"\b(?:why (?:did|would|are) (?:you|u)|who (?:told|asked) you|how many times (?:do|have) i)\b",
    r"\b(?:that|this)(?:'?s| is| was) (?:just )?(?:wrong|incorrect|false|backwards|not (?:right|true|correct|how))\b",
    r"\byour (?:\w+ ){1,3}(?:is|was|are|were) (?:wrong|incorrect|off|false|misleading|backwards)\b",
    r"(?:^|[.!?]\s+)(?:please )?(?:stop|quit) \w+ing\b",
    r"^\W*(?:no+|nope)\b[,.!]*\s+(?:not|wrong|you|that'?s not|i (?:said|meant))\b",
    r"^\W*(?:wrong|incorrect)\b",
    r"\b(?:don'?t|never)\b[^.?!\n]{0,60}\bagain\b",
    # How things are done here, set against what was done. A change of mind ("actually, let's...") is neither.
    rf"{_OPENER}(?:we|i|this (?:repo|project|team)) (?:always |only )?{_HABIT}s?\b{_SAME_SENTENCE}{{1,80}}"
    r"(?:, not|\b(?:instead of|rather than)|\w not) (?!sure\b)[^?\n]*$",
    rf"{_OPENER}we (?:don'?t|do not|never|no longer) {_HABIT}\b[^?\n]*$",
    rf"{_OPENER}(?:it'?s|it is|that'?s|use)\b{_SAME_SENTENCE}{{1,60}}, not (?!sure\b)[^?\n]*$",
    rf"^\W*we {_HABIT} {_SAME_SENTENCE}{{1,40}}, not (?!sure\b)[^?,\n]{{1,30}}$",
)
_CORRECTS = re.compile("|".join(_SIGNS))
_PASTED = re.compile(r"```.*?(?:```|$)|\"[^\"\n]{0,300}\"", re.DOTALL)


def reads_as_correction(prompt: str) -> bool:
    return bool(_CORRECTS.search(_PASTED.sub(" ", prompt[:2000].lower().replace("’", "'"))))
