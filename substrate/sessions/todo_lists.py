"""What a session left unticked: in its client's own to-do tool, and in the boxes of its replies."""

import re
from collections.abc import Iterable

from substrate.language.terms import flat, prose_lines, shortened
from substrate.model.hook_events import Todos

_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(\S.*)")
_NUMBER = re.compile(r"#\w+")
_MOST, _LINE = 20, 300


def boxes_in(reply: str) -> Todos | None:
    boxes = [(box[1] == " ", shortened(box[2], _LINE)) for box in map(_BOX.fullmatch, prose_lines(reply)) if box]
    unticked, ticked = ([text for is_open, text in boxes[: 5 * _MOST] if is_open == want] for want in (True, False))
    return Todos(unticked=unticked, ticked=ticked) if boxes else None


def without_unticked(reply: str) -> str:
    """They are open items, and need not be told twice."""
    return "\n".join(line for line in reply.splitlines() if not ((box := _BOX.fullmatch(line)) and box[1] == " "))


def left_and_done(lists: Iterable[Todos]) -> tuple[list[str], list[str]]:
    """The tool's items are known by their numbers, where it gives any."""
    left, done, of_the_tool = dict[str, str](), list[str](), list[str]()
    for todos in lists:
        if todos.replaces:
            left = {name: text for name, text in left.items() if name not in of_the_tool}
            of_the_tool = list(map(_name, todos.unticked))
        for item in todos.ticked:
            done.append(left.pop(_name(item), item))
        for item in todos.unticked:
            left[_name(item)] = item.partition(" ")[2] if _NUMBER.match(item) and todos.numbered else item
    return [text for text in left.values() if text][-_MOST:], done


def _name(item: str) -> str:
    number = _NUMBER.match(item)
    return number[0] if number else flat(item).casefold()
