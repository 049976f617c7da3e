import json

import pytest

from tests.sessions.conftest import chats, repository  # noqa: F401


@pytest.fixture
def session(chats):  # noqa: F811
    """Plays turns, each a prompt and a reply, and ends the session."""

    def play(*turns, client="claude-code"):
        chat = chats(client)
        for prompt, reply in turns:
            chat.turn(prompt, reply, edits=["shop/cart.py"])
        chat.end()
        return chat

    return play


@pytest.fixture
def answer(world):
    """Answers the next task, with recorded words or with what a function makes of the task's material."""

    def give(recorded=None, **parts):
        operator = world.operator()
        material = json.loads(operator.next_task().material)
        return operator.debrief(json.dumps(recorded(material) if recorded else parts))

    return give


def id_of(material, words):
    """Of the one memory in a task's material that holds these words."""
    known = [each for name in ("open_items", "known", "orders") for each in material.get(name, ())]
    (found,) = [each.get("id") or next(iter(each)) for each in known if words in str(each)]
    return found


def outcomes(reply):
    return {entry.entry: entry.outcome for entry in reply.entries}
