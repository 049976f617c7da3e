"""Budgeting and the table of sections, which need no database."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from substrate.briefing.render import fit
from substrate.briefing.sections import SECTIONS, Item, Section, for_lane, kinds_chosen
from substrate.model.kinds import KINDS


def evenly(*groups):
    return {Section(str(n), 1 / len(groups), "all"): group for n, group in enumerate(groups)}


def lines(count, **fields):
    return [Item("note", "x" * 49, **fields) for _ in range(count)]


items = st.builds(
    Item, st.just("note"), st.integers(1, 900).map(lambda n: "x" * n), st.none() | st.just("pointer"), st.booleans()
)


@settings(max_examples=200)
@given(st.lists(st.lists(items, max_size=12), min_size=1, max_size=5), st.integers(0, 3000))
def test_fitting_stays_in_budget_cuts_nothing_and_wastes_no_room(groups, budget):
    sections = evenly(*groups)
    texts = fit(sections, budget)
    assert all(text in (item.full, item.pointer) for item, text in texts.items())
    shown = [section for section in sections if any(item in texts for item in sections[section])]
    used = sum(len(text) + 1 for text in texts.values()) + sum(len(section.heading) + 2 for section in shown)
    assert used <= budget
    assert all(
        len(item.full) + 1 > budget - used for section in shown for item in sections[section] if item not in texts
    )


def test_a_crowded_section_leaves_the_next_its_share():
    first, second = lines(20), lines(20)
    assert set(fit(evenly(first, second), 420)) == {*first[:4], *second[:4]}


def test_a_share_that_is_not_used_goes_to_the_others():
    first, second = lines(20), lines(1)
    assert set(fit(evenly(first, second), 420)) == {*first[:7], *second}


def test_a_long_item_stands_as_its_pointer_until_there_is_room():
    long, others = Item("note", "x" * 300, "pointer"), lines(4)
    assert [fit(evenly([long, *others]), budget)[long] for budget in (400, 600)] == ["pointer", long.full]


def test_no_number_of_required_items_pushes_out_a_later_sections():
    (handoff,) = lines(1, required=True)
    assert handoff in fit(evenly(lines(50, required=True), [handoff]), 200)


def test_every_section_that_a_kind_names_is_in_the_table():
    assert {row.section for row in KINDS.values()} - {None} == {section.name for section in SECTIONS} - {"Pinned"}


def test_a_new_kind_is_fetched_as_its_section_says(monkeypatch):
    monkeypatch.setitem(KINDS, "habit", KINDS["profile"])
    monkeypatch.setattr("substrate.briefing.sections.SECTIONS", [replace(section) for section in SECTIONS])
    assert "habit" in kinds_chosen("by bearing")


def test_a_lane_gives_its_sections_in_its_own_order():
    assert [section.name for section in for_lane("factual")] == ["Pinned", "Notes", "The user", "Calibrations"]
    assert for_lane("open") == SECTIONS
