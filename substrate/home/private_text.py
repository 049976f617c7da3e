"""What a person has marked as not to be kept."""

_OPENS, _CLOSES = "<private>", "</private>"
_FOLD = str.maketrans("PRIVATE", "private")


def without_private(text: str) -> str:
    """Tags may nest, and one that is never closed takes the rest of the text."""
    folded = text.translate(_FOLD) if "<" in text else ""
    kept, position = [], 0
    while (start := folded.find(_OPENS, position)) >= 0:
        kept.append(text[position:start])
        position, depth = start + len(_OPENS), 1
        while depth:
            end = folded.find(_CLOSES, position)
            if end < 0:
                return "".join(kept)
            depth += folded.count(_OPENS, position, end) - 1
            position = end + len(_CLOSES)
    return "".join([*kept, text[position:]])
