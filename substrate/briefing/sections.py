"""One memory as one line.

Stored text never starts a line, and what the store knows of it comes before it, so it cannot pose as a heading,
as another item or as another's words.
"""

import re

from substrate.briefing.budget import Item
from substrate.briefing.gather import Entry
from substrate.memory.lookup import first_line
from substrate.model.ids import short
from substrate.model.kinds import ABOUT_THE_AGENT, ABOUT_THE_USER
from substrate.model.records import Calibration, Checkpoint, Memory, Note, Reflection, Tattoo

_UNSEEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")


def flat(text: str) -> str:
    return " ".join(_UNSEEN.sub(" ", text).split())


def word(text: str) -> str:
    """A name that an agent chose, made safe to stand inside the brackets."""
    return re.sub(r"[^\w.:@/-]+", "_", text)[:40]


def item(entry: Entry, *marks: str) -> Item:
    memory = entry.memory
    facts = [*marks, *_facts(entry), *["contradicted"] * entry.contradicted, *["suspect"] * entry.suspect]
    lead = f"- [{' '.join([short(memory.id), ', '.join(facts)]).strip()}] "
    title = flat(memory.name if isinstance(memory, Tattoo) else memory.title or "")
    text = f"{title}: {_text(memory)}" if title else _text(memory)
    pointer = f"{lead}{title[:120]}{' ' if title else ''}({entry.length:,} characters; read it)"
    # A text that was fetched only in part must never be shown as if it were whole.
    full = lead + text if entry.length == len(memory.content) else pointer
    return Item(memory.kind, full, pointer, required=isinstance(memory, Tattoo) and memory.core, id=memory.id)


def _facts(entry: Entry) -> list[str]:
    memory = entry.memory
    if isinstance(memory, Tattoo):
        return ["core"] * memory.core
    if isinstance(memory, Calibration):
        others = [f"said {entry.other_wordings + 1} ways"] * bool(entry.other_wordings)
        return [entry.standing, *["directive"] * bool(memory.directive), f"from {memory.origin}", *others]
    if memory.kind in ABOUT_THE_AGENT:
        return [memory.kind, memory.at[:10], "process, not a trait"]
    if memory.kind in ABOUT_THE_USER:
        return [memory.kind, f"from {memory.origin}"]
    if isinstance(memory, Checkpoint):
        return [word(memory.agent), memory.at[:16].replace("T", " ")]
    return [memory.kind, memory.at[:10]]


def _text(memory: Memory) -> str:
    text = flat(memory.content)
    if isinstance(memory, Calibration):
        return f"{text} ({flat(memory.domain)})" if len(memory.domain) <= 60 else text
    if isinstance(memory, Reflection) and memory.next_actions:
        return f"{text} Next: {_joined(memory.next_actions)}"
    if isinstance(memory, Note) and memory.author:
        return f"{flat(memory.author)}: {text}"
    return text


def checkpoint(entry: Entry, *, own: bool = False) -> list[Item]:
    """Each part is an item, so that a long list of files does not cost the decisions."""
    memory = entry.memory
    assert isinstance(memory, Checkpoint)
    head = item(
        entry, "this session's checkpoint" if own else "handoff", *["from what hooks saw"] * bool(memory.automatic)
    )
    parts = {
        "In progress": memory.in_progress,
        "Decided": memory.decisions,
        "Unresolved": memory.unresolved,
        "Files": memory.files,
        "Texture": [memory.texture] if memory.texture else [],
        "Mood": [memory.mood] if memory.mood else [],
        "Said": memory.snippets,
    }
    return [
        Item(head.kind, head.full, head.pointer, True, head.id),
        *(
            Item(
                "handoff part",
                f"  - {name}: {_joined(texts)}",
                f"  - {name}: (long; read {short(memory.id)})",
                True,
            )
            for name, texts in parts.items()
            if texts
        ),
    ]


def session(entry: Entry) -> Item:
    """Another session's last checkpoint: whole if there is room, else its task."""
    head, *parts = checkpoint(entry)
    whole = "\n".join([head.full, *(part.full for part in parts)])
    return Item("checkpoint", whole, head.full if len(head.full) < 500 else head.smallest)


def tension(first: Entry, second: Entry) -> Item:
    lead = f"- [tension: {short(first.memory.id)} contradicts {short(second.memory.id)}]"
    sides = [first_line(flat(side.memory.content)) for side in (first, second)]
    short_form = f"{lead} {' / '.join(sides)} (read both)"
    if first.length + second.length > 400:
        return Item("tension", short_form, f"{lead} (read both)")
    return Item("tension", f"{lead} {flat(first.memory.content)} / {flat(second.memory.content)}", short_form)


def _joined(texts: list[str]) -> str:
    return "; ".join(map(flat, texts))
