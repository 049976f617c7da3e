import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.language.work_reports import finishes, read_report


@pytest.mark.parametrize(
    ("reply", "left"),
    [
        ("Done. Still to do: the changelog entry and a docs paragraph.", ["the changelog entry", "a docs paragraph"]),
        ("## Next steps\n1. Rotate the keys\n2. Tell Dana\n\nThat is all.", ["Rotate the keys", "Tell Dana"]),
        ("- [x] parser\n- [ ] error messages", ["error messages"]),
        ("I added the flag, but the manual still needs an example.", ["the manual still needs an example"]),
        ("**Before you merge**\n- Register the sender", ["Register the sender"]),
        ("We still need a pool, and I haven't told Dana yet.", ["We still need a pool", "I haven't told Dana yet"]),
        ("Not done: the test is flaky, its cause is unknown.", ["the test is flaky, its cause is unknown"]),
        ("Fixed the remaining warnings:\n- unused import\n- shadowed name", []),
        ("Remaining work: none.", []),
        ("Nothing is left to do. Let me know if you want me to add a lint rule.", []),
        ("```\n# TODO: handle the empty list\n```", []),
    ],
)
def test_what_a_reply_leaves(reply, left):
    assert read_report(reply).left == left


def test_a_decision_is_no_question_and_no_doubt():
    reply = "I went with SQLite. We haven't decided on the host. Should we go with Redis?"
    assert read_report(reply).decided == ["I went with SQLite."]


@pytest.mark.parametrize(
    ("reply", "is_finished"),
    [
        ("I rotated the signing keys.", True),
        ("I have not rotated the signing keys.", False),
        ("I started on rotating the signing keys.", False),
        ("I rotated the logs.", False),
    ],
)
def test_only_a_plain_statement_finishes_an_item(reply, is_finished):
    assert finishes(read_report(reply).done, "Rotate the signing keys") == is_finished


@given(st.lists(st.sampled_from(["- ", "[ ] ", "TODO", ":", "\n", "  ", "**", "```", "remember that", ".", "x y"])))
def test_any_layout_can_be_read(pieces):
    text = "".join(pieces)
    assert all(read_report(text).left)
