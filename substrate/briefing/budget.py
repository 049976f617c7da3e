"""Fits sections into a number of characters. A pure function: no item is ever cut."""

from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Item:
    kind: str
    full: str
    pointer: str | None = None
    """What stands in for it when it is too long: its id and how to read it."""
    required: bool = False
    id: str | None = None
    also_from: tuple[str, ...] = ()
    """The ids of the other records that it draws on."""

    @property
    def smallest(self) -> str:
        return min(self.full, self.pointer or self.full, key=len)


@dataclass(frozen=True, eq=False)
class Section:
    name: str
    share: float
    items: list[Item] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return f"## {self.name}"


class _Page:
    def __init__(self, sections: list[Section], budget: int) -> None:
        self.texts: dict[Item, str] = {}
        self.used = dict.fromkeys(sections, 0)
        self.free = budget

    def put(self, section: Section, item: Item, text: str, ceiling: float = float("inf")) -> None:
        """Place an item, or lengthen it, if the page and the section's ceiling allow."""
        cost = len(text) - len(self.texts[item]) if item in self.texts else len(text) + 1
        cost += 0 if self.used[section] else len(section.heading) + 2
        if 0 < cost <= self.free and self.used[section] + cost <= ceiling:
            self.texts[item] = text
            self.used[section] += cost
            self.free -= cost


def fit(sections: list[Section], budget: int) -> dict[Item, str]:
    """The text of each item that has a place. An item costs its line, and a section its heading and a gap."""
    page = _Page(sections, budget)
    everything = [(section, item) for section in sections for item in section.items]

    def first_form(item: Item, long: float) -> str:
        return item.smallest if len(item.full) > long else item.full

    def lengthen(longest: float, *, only_required: bool = False) -> None:
        for section, item in everything:
            if item in page.texts and len(item.full) <= longest and (item.required or not only_required):
                page.put(section, item, item.full)

    # Later sections go first here, so that no number of core tattoos can push out the handoff.
    for section in reversed(sections):
        for item in (item for item in section.items if item.required):
            page.put(section, item, item.smallest)
    for section in sections:
        share = section.share * budget
        for item in (item for item in section.items if item.required):
            page.put(section, item, item.full, share)
        for item in section.items:
            page.put(section, item, first_form(item, share / 3), share)
        for item in (item for item in section.items if item in page.texts):
            page.put(section, item, item.full, share)
    lengthen(budget / 2, only_required=True)
    lengthen(budget / 8)
    for section, item in everything:
        if item not in page.texts:
            page.put(section, item, first_form(item, budget / 8))
    lengthen(budget)
    return page.texts
