"""Automatic handoffs, and the items that stay open."""

import pytest

from substrate.home.capture_switch import set_capture
from tests.sessions.chat import section
from tests.support import refused, texts

LEFT = "Still to do: the changelog entry for rounding and a paragraph in the pricing docs."


@pytest.mark.parametrize("capture", [True, False])
def test_a_handoff_tells_the_work_and_not_the_goodbyes_and_a_typo_fix_does_not_hide_it(chats, repository, capture):
    chat = chats()
    set_capture(chat.home, on=capture)
    chat.fire("prompt", prompt="Round the cart total to whole cents")
    chat.run("sed -i s/sum/fsum/ shop/cart.py")
    chat.run("uv run pytest -q | tail", "1 failed, 3 passed")
    chat.run("uv run pytest -q | tail", "4 passed")
    repository.commit()
    chat.run("git commit -am 'A change'")
    chat.reply(f"The total is rounded once now. I chose Decimal over float. {LEFT}")
    chat.fire("compact")
    chat.turn("ok thanks", "Anytime.")
    chat.turn("bye", "Goodbye!")
    chat.end()
    typo = chats()
    typo.turn("fix the typo in the README", "Fixed.", edits=["README.md"])
    typo.end()
    briefing = chats().start()
    work = section(briefing, "Active work")
    told = ("whole cents", "rounded once now", "A change", "passed (pytest)", "chose Decimal", "shop/cart.py")
    assert [words for words in told if words not in work] == []
    left = section(briefing, "Open items") if capture else work
    assert "changelog entry" in left and "pricing docs" in left
    assert [words for words in ("thanks", "Goodbye", "typo") if words in work] == []


def test_a_session_with_no_work_leaves_no_handoff(world, chats):
    chat = chats()
    chat.turn("continue where we left off", "What would you like to work on?")
    chat.end()
    assert world.agent().recall(kind="checkpoint").results == []


def test_an_item_stays_open_across_sessions_until_it_is_resolved(world, operator):
    first = world.agent(project="shop").checkpoint("Round totals", unresolved=["Changelog", "more tests"], final=True)
    changelog, tests = first.open_items
    for n in range(5):
        world.agent(project="shop").checkpoint(f"Another job, number {n}", final=True)
    agent = world.agent(project="shop")
    assert agent.checkpoint("Round totals", unresolved=["changelog"]).open_items == [changelog]
    assert all(item[:8] in section(agent.briefing(), "Open items") for item in first.open_items)
    assert "Changelog" not in world.agent(project="other").briefing()
    with refused("INVALID_ARGUMENT", "resolved takes open items"):
        agent.checkpoint("Round totals", resolved=[first.id])
    agent.checkpoint("Round totals", resolved=[changelog[:8]])
    assert texts(agent.recall(kind="todo")) == ["more tests"]
    world.wait(hours=32 * 24)
    assert [(item.id, item.kind) for item in agent.review().agenda] == [(tests, "idle")]
    operator.forget(tests)
    assert ("Open items" in agent.briefing(), operator.verify().ok) == (False, True)


def test_a_later_reply_closes_the_captured_item_that_it_finishes_and_no_other(world, chats):
    chats().turn("Round the cart total to whole cents", LEFT, edits=["shop/cart.py"])
    chats().turn("Are the docs done?", "I have not added the paragraph to the pricing docs yet.")
    chats().turn("Write the changelog for the cart total", "I added the changelog entry for rounding.")
    assert texts(world.agent().recall(kind="todo")) == ["a paragraph in the pricing docs"]


def test_another_branchs_work_is_labelled_and_is_not_the_work_to_go_on_from(chats, repository):
    for branch, task in (("main", "Round the cart total"), ("spike", "Try a new transport")):
        repository.git("checkout", "-B", branch)
        repository.commit()
        chat = chats()
        chat.turn(task, f"It works.\nTODO: benchmark the {branch} variant", edits=["shop/cart.py"])
        chat.end()
    repository.git("checkout", "main")
    briefing = chats().start()
    assert "Round the cart total" in section(briefing, "Active work")
    assert ["on branch spike" in line for line in section(briefing, "Open items").splitlines()] == [False, True]
