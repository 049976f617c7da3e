"""Erasing a message takes its words from wherever its session copied them."""

import json
import time

from tests.rules.test_secret_roads import everything
from tests.support import ids

PROMPT = "Ask Quillfeather about the merger and fix the cart"
REPLY = "I fixed the rounding of totals.\n\n- [ ] Send the Zanzibar contract to legal"


def one_turn(world):
    client, caller = world.agent()._client, {"identity": world.identity, "session": "one", "project_name": "shop"}
    for operation, arguments in (
        ("prompted", {"text": PROMPT, "capture": True}),
        ("tool_used", {"line": "Edit cart.py", "files": ["cart.py"]}),
        ("turn_ended", {"reply": REPLY, "capture": True}),
        ("session_ended", {}),
    ):
        client.call(operation, arguments | {"sent_at": time.time()}, caller)
    return world.operator(project="shop")


def message(operator, word):
    return ids(operator.recall(word, kind="message"))[0]


def test_a_prompt_leaves_the_handoff_and_the_titles_of_open_items_which_keep_the_rest(world):
    operator = one_turn(world)
    assert "Quillfeather" in operator.briefing()
    erased = operator.erase(message(operator, "Quillfeather"), confirm=True)
    assert "quillfeather" not in everything(world)
    assert "checkpoint" in [glimpse.kind for glimpse in erased.redacted]
    assert all(words in operator.briefing() for words in ("rounding of totals", "cart.py", "Zanzibar"))
    assert operator.verify().ok


def test_a_reply_takes_its_open_items_and_its_lines_of_the_handoff(world):
    operator = one_turn(world)
    operator.erase(message(operator, "Zanzibar"), confirm=True)
    assert "zanzibar" not in everything(world) and "rounding" not in everything(world)
    assert "Quillfeather" in operator.briefing()
    assert operator.verify().ok


def test_it_leaves_the_files_that_hooks_keep(world):
    operator, home = one_turn(world), world.engine.home.path
    for name, text in {
        "sessions/a.json": json.dumps({"owed": PROMPT, "folder": "/shop"}),
        "spool/1.refused": json.dumps({"caller": {"identity": world.identity}, "arguments": {"text": PROMPT}}),
        "spool/2.refused": '{"arguments": {"text": "' + PROMPT,
    }.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    operator.erase(session="one", confirm=True)
    assert "quillfeather" not in everything(world)
    assert json.loads((home / "sessions/a.json").read_text()) == {"folder": "/shop"}
