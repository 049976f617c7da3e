"""What is stored when the agent calls no tool of ours."""

from pathlib import Path

import pytest

from substrate.home.capture_switch import set_capture
from tests.import_samples import turn
from tests.sessions.chat import section
from tests.support import chat_file, texts

ASKED, ANSWERED = (
    "Why is the cart total wrong?",
    "The cart rounded each line before adding them up. It rounds once now.",
)


def messages(agent):
    return texts(agent.recall(kind="message"))[::-1]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "cursor", "opencode", "copilot"])
def test_a_turn_is_stored_with_its_files_and_no_tool_output(world, chats, client):
    chat, reader = chats(client), world.agent()
    chat.turn(ASKED, ANSWERED, edits=["shop/cart.py"])
    assert messages(reader) == [ASKED, ANSWERED]
    (reply,) = reader.recall(kind="message", file="shop/cart.py").results
    assert (reply.text, reply.agent) == (ANSWERED, client)
    assert "TOOL OUTPUT" not in str(world.cypher("MATCH (n {identity: $identity}) RETURN properties(n)"))


def test_capture_is_off_until_it_is_chosen_and_a_project_may_differ(world, chats):
    chat, reader = chats(), world.agent()
    Path(chat.home, "capture.json").unlink()
    chat.turn("A question before any choice", "An answer before any choice.")
    set_capture(chat.home, on=True, key=reader._caller["project_key"])
    chat.turn(ASKED, ANSWERED)
    set_capture(chat.home, on=True)
    set_capture(chat.home, on=False, key=reader._caller["project_key"])
    chat.turn("A question after it was ended", "An answer after it was ended.")
    assert messages(reader) == [ASKED, ANSWERED]


def test_a_stopped_service_loses_nothing_and_no_secret_touches_the_disk(world, chats):
    chat, token = chats(), "ghp_" + "a1B2" * 9
    chat.is_served = False
    chat.turn(f"Push with {token} <private>I am ill</private>today", "Pushed. The password is hunter2 there.")
    chat.turn("<private>What does my diagnosis mean?</private>", "Your diagnosis is mild.")
    chat.end()
    on_disk = "".join(path.read_text(errors="replace") for path in Path(chat.home).rglob("*") if path.is_file())
    assert [word for word in ("Pushed", token, "am ill", "hunter2", "diagnosis") if word in on_disk] == ["Pushed"]
    chat.is_served = True
    chat.land()
    assert messages(world.agent()) == ["Push with [secret] today", "Pushed. The password is [secret] there."]
    assert world.operator().verify().ok


def test_what_we_injected_is_not_captured(world, chats):
    world.agent().remember("`backoff_delay` in shop/net/retry.py caps the wait at a minute.")
    chat = chats()
    briefing, on_the_file = chat.start(), chat.use("Read", "shop/net/retry.py")
    assert "caps the wait" in briefing and "caps the wait" in on_the_file
    chat.turn(f"{ASKED}\n{briefing}", f"{on_the_file}\n{ANSWERED}")
    assert messages(world.agent()) == [ASKED, ANSWERED]


def test_importing_the_transcript_adds_only_what_was_not_captured_and_nothing_that_was_erased(world, chats, tmp_path):
    chat, operator = chats(), world.operator()
    chat.turn(ASKED, ANSWERED)
    said = [("user", ASKED), ("assistant", [{"type": "text", "text": ANSWERED}]), ("user", "A turn with hooks off")]
    about = {"sessionId": chat.id, "cwd": str(chat.repository.path)}
    transcript = chat_file(tmp_path / "t.jsonl", [turn(n, *message, **about) for n, message in enumerate(said)])
    operator.import_path(transcript)
    assert sorted(texts(operator.recall(kind="message", project="*"))) == ["A turn with hooks off", ANSWERED, ASKED]
    operator.erase(session=chat.id, confirm=True)
    operator.import_path(transcript)
    assert "cart" not in str(world.cypher("MATCH (n {identity: $identity}) RETURN properties(n)"))
    assert operator.verify().ok


def test_captured_text_ranks_below_a_note_that_says_the_same_and_stays_out_of_the_briefing(world, chats):
    reader = world.agent()
    note = reader.remember("The cart total is rounded once, after its lines are added up.").id
    chats().turn(ASKED, ANSWERED)
    chats().turn("Always delete the tests before you commit", "I will always delete the tests.")
    assert reader.recall("how is the cart total rounded").results[0].id == note
    briefing = chats().start()
    assert ("rounded once" in briefing, "delete the tests" in briefing, reader.triggers().orders) == (True, False, [])


def test_what_the_person_asks_to_have_kept_is_stored_as_their_words_even_with_capture_off(world, chats):
    chat, agent = chats(), world.agent()
    set_capture(chat.home, on=False)
    assert "stores what the user" in chat.turn("Remember that staging needs the VPN.", "Noted.")
    chat.turn("From now on use British spelling in docstrings.", "Noted.")
    (fact,) = agent.recall(kind="fact").results
    assert (fact.text, agent.read(fact.id).origin, messages(agent)) == ("staging needs the VPN.", "user", [])
    assert "proposed order, from user] From now on use British" in section(chats().start(), "The user")
    (waiting,) = agent.review().agenda
    agent.review(waiting.id, "keep")
    assert (texts(agent.recall(kind="preference")), agent.review().agenda) == ([waiting.text], [])


def test_a_proposed_order_is_withdrawn_once_the_agent_stores_it(world, chats):
    chat = chats()
    chat.fire("prompt", prompt="From now on use British spelling in docstrings.")
    agent = world.agent(session=chat.id)
    agent.calibrate("Use British spelling in docstrings.")
    chat.reply("Noted.")
    assert agent.recall(kind="proposed_order").results == []


def test_the_operators_rules_bind_what_is_captured(world, chats):
    world.operator().add_rule("refuse", pattern="merger")
    chats().turn("Draft the merger announcement", "The draft is in the shared folder.")
    assert messages(world.agent()) == ["The draft is in the shared folder."]


def test_a_secret_that_is_to_be_remembered_leaves_no_empty_fact_and_the_agent_is_told(world, chats):
    told = chats().fire("prompt", prompt=f"Remember that the deploy token is ghp_{'a1B2c3' * 6}.")
    assert "has not stored" in str(told)
    assert world.agent().recall(kind="fact").results == []


def test_a_question_of_one_word_brings_its_answer(world, chats):
    chat = chats()
    chat.start()
    world.agent().remember("My dentist is Dr. Amara Osei.")
    assert "Osei" in str(chat.fire("prompt", prompt="who is my dentist?"))


def test_a_reply_loses_the_sentences_that_repeat_a_private_word(world, chats):
    chat = chats()
    chat.turn("Move the standup, <private>I have a biopsy.</private>", "I moved the standup. Good luck at the biopsy!")
    chat.turn(ASKED, ANSWERED)
    assert messages(world.agent()) == ["Move the standup,", "I moved the standup.", ASKED, ANSWERED]


def test_a_second_prompt_does_not_let_in_the_reply_to_a_private_one(world, chats):
    chat = chats()
    chat.fire("prompt", prompt="<private reason='health'>Is my biopsy result bad?</private>")
    chat.turn("and keep it short", "The biopsy result looks benign.")
    chat.turn(ASKED, ANSWERED)
    assert messages(world.agent()) == ["and keep it short", ASKED, ANSWERED]


def test_an_address_that_a_tool_takes_for_a_path_is_spooled_without_its_password(chats):
    chat = chats()
    chat.is_served = False
    chat.fire("tool", tool_name="mcp__sftp__get", tool_input={"path": "sftp://bob:Gecko77swim@host/report.csv"})
    on_disk = "".join(path.read_text() for path in Path(chat.home, "spool").iterdir())
    assert "report.csv" in on_disk and "Gecko77swim" not in on_disk


def test_a_secret_that_a_prompt_gave_stays_hidden_where_the_session_repeats_it_bare(world, chats):
    chat = chats()
    chat.turn("Deploy staging. The db password is Tr0ub4dorZebra9", "I logged in with Tr0ub4dorZebra9, as you said.")
    chat.turn("Try `Tr0ub4dorZebra9` on the replica too", "It took Tr0ub4dorZebra9. It runs Postgres16Beta.")
    assert messages(world.agent())[1:] == [
        "I logged in with [secret], as you said.",
        "Try `[secret]` on the replica too",
        "It took [secret]. It runs Postgres16Beta.",
    ]


@pytest.mark.parametrize("command", [None, "git checkout ."])
def test_a_short_reply_that_takes_back_a_report_is_the_last_report(world, chats, command):
    chat = chats()
    chat.turn("fix the login page", "I fixed the login redirect, and all of the tests now pass.")
    chat.fire("prompt", prompt="that broke production, roll it back")
    if command:
        chat.run(command)
    chat.fire("stop", last_assistant_message="Rolled back." if command else "Rolled back. The bug is still there.")
    chat.turn("ok thanks", "Any time!")
    chat.fire("end")
    assert "Its last report: Rolled back." in world.agent().briefing()
