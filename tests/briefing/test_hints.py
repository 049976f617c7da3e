"""A request brings what was settled about it, and most prompts bring nothing."""

import pytest

from tests.debrief.conftest import answer, session  # noqa: F401
from tests.sessions.chat import Chat
from tests.sessions.conftest import chats, repository  # noqa: F401
from tests.support import chat_file

# ruff: noqa: F811 (fixtures)
SETTLED = [
    ("how long should we keep the access logs?", "The access logs could be kept for 30 days, or for a year."),
    ("access logs stay for 30 days only, legal does not want them kept longer", "The retention is 30 days now."),
]
AMENDED = (
    "change of plan, access logs stay for 90 days from here on, the auditors need a quarter",
    "It is 90 days now.",
)
REQUEST = "The access logs from last spring are missing from the archive, can you bring them back"
CHORES = [("fix the typo in the footer", "Fixed."), ("commit it and push the branch", "Pushed the branch.")]


def asked(chats, *prompts):
    chat = chats()
    return [chat.fire("prompt", prompt=prompt) for prompt in prompts]


def test_a_request_brings_the_persons_own_words_once_with_their_amendment_last(chats, session):
    session(*SETTLED)
    session(*CHORES)
    session(AMENDED)
    told, again = asked(chats, REQUEST, REQUEST)
    assert 0 < told.index(f"user: {SETTLED[1][0]}") < told.index(f"user: {AMENDED[0]}")
    assert ("or for a year" in told, "footer" in told, again) == (True, False, "")


def test_imported_talk_does_as_well(world, chats, tmp_path):
    said = [
        {"author": role, "text": text}
        for turn in SETTLED
        for role, text in zip(("Mira", "assistant"), turn, strict=True)
    ]
    world.operator().import_path(chat_file(tmp_path / "chat.jsonl", said), project="*")
    assert SETTLED[1][0] in asked(chats, REQUEST)[0]


@pytest.mark.parametrize(
    "prompt", ["commit it and push the branch", "what do you think?", "fix the typo in the header"]
)
def test_an_ordinary_prompt_brings_nothing_however_like_an_earlier_one(chats, session, prompt):
    session(*SETTLED, *CHORES)
    assert asked(chats, prompt) == [""]


def test_a_file_that_is_only_attached_brings_no_note_that_names_it_in_passing(world, chats):
    note = "To release, bump the version, update README.md, build, tag, push, and publish the package to the registry."
    world.agent().remember(note, project="*")
    chat = chats()
    chat.fire("prompt", prompt="fix the typo in the header")
    attached, named = (chat.fire("prompt", prompt=f"you missed {name} again") for name in ("@README.md", "README.md"))
    assert (attached, note in named) == ("", True)


def test_a_sessions_own_words_are_never_its_hint(chats):
    chat = chats()
    assert [chat.turn(*turn) for turn in (*SETTLED, (REQUEST, "No."))] == [""] * 3


def test_after_a_debrief_its_note_comes_by_its_cues_in_place_of_the_talk_and_with_its_file(
    world, chats, session, answer
):
    session(*SETTLED)
    decision = {"text": "Access logs are kept for 30 days, at legal's wish.", "quote": "access logs stay for 30 days"}
    answer(decisions=[decision | {"cues": ["find who signed in months ago"], "files": ["shop/cart.py", "../other"]}])
    by_text, by_cue = asked(chats, REQUEST)[0], asked(chats, "Find out who signed in three months ago")[0]
    assert [(decision["text"] in told, "user:" in told, "Cues" in told) for told in (by_text, by_cue)] == [
        (True, False, False)
    ] * 2
    assert decision["text"] in chats().use("Read", "shop/cart.py")
    assert world.cypher("MATCH (c:Citation {identity: $identity}) RETURN c.path") == ["shop/cart.py"]


STEPS = (
    "Released 2.3.1:\n1. Bump the version.\n2. Tag it.\n3. Push the tag.\n4. Publish the notes.\n5. Tell the mirror."
)


@pytest.mark.parametrize("debriefed", [False, True])
def test_same_as_last_time_brings_all_the_steps(chats, session, answer, debriefed):
    session(("cut the 2.3.1 release", STEPS))
    session(*CHORES)
    if debriefed:
        answer(procedures=[{"text": STEPS.replace("Released 2.3.1", "To release"), "quote": "Push the tag"}])
    (told,) = asked(chats, "cut 2.3.2, same as last time")
    assert ("Bump the version" in told, "Tell the mirror" in told, " procedure," in told) == (True, True, debriefed)


def test_a_file_that_another_worktree_has_just_changed_says_so_when_it_is_first_read(
    world, chats, repository, tmp_path
):
    repository.commit()
    repository.git("worktree", "add", "-b", "spike", str(tmp_path / "spike"))
    there = Chat(world, type("Checkout", (), {"path": tmp_path / "spike"}))
    there.use("Edit", "shop/cart.py")
    here = chats()
    first, second, other = (here.use("Read", file) for file in ("shop/cart.py", "shop/cart.py", "README.md"))
    assert ("just changed, on spike in" in first, second, other, there.use("Read", "shop/cart.py")) == (
        True,
        "",
        "",
        "",
    )


def test_a_cached_briefing_after_compaction_shows_no_other_sessions_task_and_the_real_one_follows(
    world, chats, session
):
    session(("Translate the product pages", "Done."))
    chat = chats()
    chat.start()
    chat.turn("Round the cart total", "Working.", edits=["shop/cart.py"])
    world.engine.derived.catch_up(at_once=True)
    chat.is_served = False
    cached = chat.fire("start", source="compact")
    chat.is_served = True
    assert ("cached briefing" in cached, "## Active work" in cached) == (True, False)
    assert "this session's checkpoint" in chat.run("ls")
