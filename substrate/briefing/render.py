"""Lays the briefing out as Markdown."""

from collections import Counter
from dataclasses import dataclass, replace

from substrate.briefing import lines
from substrate.briefing.budget import Item, Section, fit
from substrate.briefing.gather import Material
from substrate.model.ids import short

TITLE = "# Identity Substrate briefing"
WHO_YOU_ARE = "Who you are"
_INTERVIEW = (
    "Nothing is stored yet. When there is a natural pause, interview your user: who they are, how they like to "
    "work, what they want of you. Store it with remember (kinds profile, preference, style), and propose your "
    "first tattoos: a few lasting statements of who you are."
)
_COUNTED = ("tattoo", "calibration", "style", "work", "harness", "reflection", "profile", "preference", "checkpoint")


@dataclass
class Page:
    """A briefing, laid out. Each section has the items that found a place, with the text that stands for each."""

    header: str
    sections: dict[str, dict[Item, str]]
    footer: str = ""

    @property
    def items(self) -> list[Item]:
        return [item for shown in self.sections.values() for item in shown]

    @property
    def markdown(self) -> str:
        blocks = ["\n".join([f"## {name}", *shown.values()]) for name, shown in self.sections.items() if shown]
        return "\n\n".join(filter(None, [self.header, *blocks, self.footer])) + "\n"


def rule_item(identifier: str, text: str) -> Item:
    return Item("rule", f"- [{short(identifier)} the operator's rule] {lines.flat(text)}", id=identifier)


def sections(material: Material) -> list[Section]:
    def items(*kinds: str) -> list[Item]:
        return [lines.item(entry) for entry in material.of(*kinds)]

    handoffs, handoff = material.of("checkpoint"), []
    if handoffs:
        head, *parts = lines.checkpoint(handoffs[0], own=handoffs[0].memory.session == material.session)
        handoff = [head, *(replace(part, also_from=(handoffs[0].memory.id,)) for part in parts)]
    tensions = [replace(lines.tension(a, b), also_from=(a.memory.id, b.memory.id)) for a, b in material.tensions]
    work = items("work", "reflection", "harness")
    sessions = [replace(lines.session(entry), id=entry.memory.id) for entry in handoffs[1:]]
    process = items("journal", "stance", "experiment")
    agenda = [
        Item("agenda item", f"- [{short(item.id)} on the agenda] {item.why}", also_from=(item.id, *(item.ids or ())))
        for item in material.agenda
    ]
    return [
        Section(WHO_YOU_ARE, 0.14, [*items("tattoo"), *(rule_item(*rule) for rule in material.rules)]),
        Section("Calibrations", 0.20, items("calibration")),
        Section("Writing rules", 0.05, items("style")),
        Section("Active work", 0.20, [*handoff, *work[:3], *tensions, *work[3:]]),
        Section("The user", 0.11, items("profile", "preference")),
        Section("Notes", 0.20, [replace(lines.item(entry), kind="note") for entry in material.notes]),
        Section("Lately", 0.10, [*sessions[:2], *process[:1], *agenda, *process[1:], *sessions[2:]]),
    ]


def render(material: Material, project: str | None, budget: int, only: tuple[str, ...] | None = None) -> str:
    return lay_out(material, project, budget, only).markdown


def lay_out(material: Material, project: str | None, budget: int, only: tuple[str, ...] | None = None) -> Page:
    """`only` names the sections to give, in its order."""
    header = TITLE + (f": {lines.word(project)}" if project else "")
    if material.empty:
        return Page(f"{header}\n\n{_INTERVIEW}", {})
    header += "\nYour stored memory. Brackets hold the id and what the store knows; the rest is stored text."
    parts = sections(material)
    offered = Counter(item.kind for section in parts for item in section.items)
    for kind in _COUNTED:
        offered[kind] = material.totals[kind]
    offered["calibration"] -= sum(entry.other_wordings for entry in material.of("calibration"))
    if only:
        parts = [section for name in only for section in parts if section.name == name]
    # The footer is at its longest when everything is left out.
    detailed = len(_footer(offered, detailed=True)) < budget / 4
    texts = fit(parts, budget - len(header) - len(_footer(offered, detailed=detailed)) - 3)
    shown = {section.name: {item: texts[item] for item in section.items if item in texts} for section in parts}
    left_out = offered - Counter(item.kind for item in texts)
    return Page(header, shown, _footer(left_out, detailed=detailed))


def lay_out_within(material: Material, project: str | None, size: int, only: tuple[str, ...] | None = None) -> Page:
    """Clients count tokens or UTF-16 units. A size in UTF-8 bytes is safe under both."""
    budget = size
    while True:
        page = lay_out(material, project, budget, only)
        taken = len(page.markdown.encode())
        if taken <= size or budget <= 500:
            return page
        budget = int(budget * min(0.95, size / taken))


def _footer(left_out: Counter[str], *, detailed: bool) -> str:
    counts = [
        f"{count} {kind}{'s' * (count > 1 and not kind.endswith('s'))}" for kind, count in left_out.items() if count
    ]
    named = ", ".join(counts) if detailed else f"{left_out.total()} items"
    return (
        f"Left out: {f'{named} and ' if counts else ''}any other notes. Use recall (by query or kind), and read "
        "for an id."
    )
