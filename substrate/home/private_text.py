"""What a person has marked as not to be kept."""

# With any attributes, and any space that XML or a hasty hand may put there.
_TAG = r"(?i)<\s{0,9}(/?)\s{0,9}private(?:\s[^<>]{0,500})?>"


def without_private(text: str) -> str:
    """Tags may nest, and one that is never closed takes the rest of the text."""
    if "<" not in text or "private" not in text.lower():
        return text
    import re

    kept, position, depth = [], 0, 0
    for tag in re.finditer(_TAG, text):
        if not tag[1]:
            if not depth:
                kept.append(text[position : tag.start()])
            depth += 1
        elif depth:
            depth, position = depth - 1, tag.end()
    return "".join(kept if depth else [*kept, text[position:]])


def is_wholly_private(prompt: str) -> bool:
    return bool(prompt.strip()) and not without_private(prompt).strip()
