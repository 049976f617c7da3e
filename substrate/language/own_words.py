"""Which words of a prompt are plainly the person's own, told by their place alone.

No client marks what was pasted. So in doubt words are left out: they can then make a proposal, and never an order.
"""

import re

from substrate.language.terms import prose_lines

_LONGEST = 500
_QUOTATION = re.compile(r"\"[^\"]*\"?|[“„«「][^”“»」]*[”“»」]?|(?<!\w)['‘].*?['’](?!\w)|```.*?(?:```|$)|<(\w+)>.*")
_CODE = re.compile(r"`[^`]{1,120}`")
_INTRODUCES = re.compile(r":(?=\s|$)|：")
_WORDS_OF_A_NAME = 4


def own_words(prompt: str) -> str:
    """One short line, up to a colon and without its quotations. Code and quoted blocks may stand around it.

    Of several lines, only a first that ends in a colon counts: it hands over the rest.
    """
    first, *others = [line.strip() for line in prose_lines(prompt)] or [""]
    if len(first) > _LONGEST or (others and not first.endswith((":", "："))):
        return ""
    line = _QUOTATION.sub(lambda quoted: "\n" if len(quoted[0].split()) > _WORDS_OF_A_NAME else quoted[0], first)
    colon = _INTRODUCES.search(_CODE.sub(lambda code: "_" * len(code[0]), line))
    return line[: colon.start()] if colon else line
