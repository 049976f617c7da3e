"""A retry lands once, and a repeat gets the first reply only while that is still true."""

import pytest

from substrate.tidying import undoing
from tests.support import chat_file, ids, texts

FERNS = "The ferns are watered on Fridays."


def test_a_repeat_is_stored_once_though_others_wrote_in_between(world, ada, operator):
    first = ada.remember(FERNS).id
    operator.forget(world.agent("bo").remember("The lift is out of order.").id)
    assert ada.remember(FERNS).id == first


@pytest.mark.parametrize(
    "change",
    [
        lambda operator, first: operator.forget(first),
        lambda operator, first: operator.erase(first, confirm=True),
        lambda operator, first: operator.revise(first, "The ferns are gone.", mode="supersede"),
    ],
    ids=["forgotten", "erased", "revised"],
)
def test_a_repeat_is_stored_again_once_the_first_is_gone(ada, operator, change):
    first = ada.remember(FERNS).id
    change(operator, first)
    second = ada.remember(FERNS).id
    assert second != first
    assert second in ids(ada.recall())
    assert ada.remember(FERNS).id == second
    assert operator.verify().ok


def test_forgetting_again_what_the_owner_restored_forgets_it(ada, operator):
    note = ada.remember(FERNS).id
    ada.forget(note)
    operator.unforget(note)
    ada.forget(note)
    assert ids(ada.recall()) == []


def test_a_repeat_after_another_session_gave_another_value_is_the_newest_word(world, ada):
    first = ada.remember("The pool size is 20.").id
    world.agent("bo").remember("The pool size is 50.")
    assert ada.remember("The pool size is 20.").id != first


def undo(operator, key):
    return operator._client.call("undo", {}, operator._caller, key)


def test_a_retried_undo_gets_the_first_reply_and_takes_back_nothing_more(operator, tmp_path):
    operator.remember(FERNS)
    operator.import_path(chat_file(tmp_path / "chat.jsonl", [{"text": "The lift is out of order."}]))
    operator.calibrate(principle="Never water the cactus.")
    for key, left in (("one", ["The lift is out of order.", FERNS]), ("two", [FERNS])):
        first = undo(operator, key)
        assert undo(operator, key) == first
        assert sorted(texts(operator.recall())) == sorted(left)
    assert operator.verify().ok


def test_an_undo_that_was_cut_off_goes_on_with_its_own_change(operator, monkeypatch):
    operator.remember("The lift is out of order.")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(undoing._Reversal, "compose", lambda *_: 1 / 0)
        undo(operator, "one")
    operator.remember(FERNS)
    undo(operator, "one")
    assert texts(operator.recall()) == [FERNS]
