"""A tag is the same with a hash, and one text under many titles takes one place."""

import pytest

from substrate.search import indexing
from tests.support import ids

SLOW = "The cart is slow because each line reloads the price list."


@pytest.mark.parametrize("written", ["zephyr", "#Zephyr"])
def test_a_tag_is_found_with_a_hash_and_without(ada, operator, written):
    note = ada.remember("The ferns are watered on Fridays.", tags=[written]).id
    ada.remember("The ferns stand by the window.", tags=["c#"])
    for asked in ("zephyr", "#zephyr"):
        assert ids(ada.recall("ferns", tags=[asked])) == ids(ada.recall(tags=[asked])) == [note]
        assert ids(operator.list_memories({"tags": [asked]})) == [note]
    assert ids(ada.recall(tags=["c"])) == []


def test_a_tag_that_an_older_release_stored_with_its_hash_is_found(world, ada, operator, monkeypatch):
    note = ada.remember("The ferns are watered on Fridays.", tags=["zephyr"]).id
    world.cypher("MATCH (m:Memory {identity: $identity}) SET m.tags = ['#zephyr']")
    with monkeypatch.context() as older:
        older.setattr(indexing, "bare_tag", str, raising=False)
        older.setattr(indexing, "MADE_BY", "older")
        indexing.Indexer(world.engine.database.scoped(world.identity), world.engine.embedder).remake([note])
    for _ in ("before its chunks are remade", "and after"):
        for asked in ("zephyr", "#zephyr"):
            assert ids(ada.recall("ferns", tags=[asked])) == ids(operator.list_memories({"tags": [asked]})) == [note]
        ada.reindex()


def test_one_text_under_many_titles_takes_one_place(ada):
    titles = [f"Cart speed {word}" for word in ("question", "inquiry", "Issue", "2", "report", "note")]
    titles += ["Performance", "Monday's finding"]
    for title in titles:
        ada.remember(SLOW, title=title)
    cure = ada.remember("An index on the price table made the cart fast.").id
    copy, other = ada.recall("why is the cart slow", limit=5).results
    assert (copy.text, other.id) == (SLOW, cure)
    assert sorted([copy.title, *copy.also_titled]) == sorted(titles)


def test_a_title_that_is_the_subject_or_is_asked_for_keeps_its_place(ada):
    servers = {ada.remember("Listens on port 80.", title=name).id for name in ("atlas", "borealis")}
    assert set(ids(ada.recall("what listens on port 80"))) == servers
    shops = {ada.remember(SLOW, title=name).id for name in ("Berlin shop", "Lisbon shop")}
    assert set(ids(ada.recall("why is the cart slow in Berlin and Lisbon"))[:2]) == shops
