from collections import Counter

import pytest

from substrate.graph.database import Graph
from substrate.search import vector_copy as mirror
from tests.support import chat_file, ids

NOTES = [f"The {thing} is kept in room {n}." for n, thing in enumerate(["ladder", "cello", "invoice", "kayak", "lamp"])]


def test_the_copy_of_the_vectors_answers_as_the_index_does(world, ada, monkeypatch, tmp_path):
    stored = [ada.remember(text, project="*" if n % 2 else "shed").id for n, text in enumerate(NOTES)]
    ada.import_path(chat_file(tmp_path / "c.jsonl", [{"text": "I bought a violin.", "at": "2023-03-04"}]))
    then = world.now()
    ada.revise(stored[1], "The cello is at the luthier's.", "supersede")
    ada.forget(stored[3])
    asked = [{}, {"project": "shed"}, {"kind": "message"}, {"known_at": then}, {"project": "*", "limit": 2}]

    def answers():
        queries = ("a musical instrument", "a boat", "music in March 2023")
        return [ids(ada.explain(query, signals=["vector"], **options)) for query in queries for options in asked]

    copied = answers()
    assert len(world.engine.vector_copies._kept[world.identity]) == 7
    world.engine.vector_copies.discard(world.identity)
    monkeypatch.setattr(mirror, "_MOST_CHUNKS", 3)
    assert answers() == copied
    assert world.identity not in world.engine.vector_copies._kept


def test_a_service_sees_what_another_wrote_to_their_database(world, new_world, ada):
    other = new_world()
    other.engine.ledger.keys = world.engine.ledger.keys
    bob = other.agent("bob", identity=world.identity)
    ada.remember(NOTES[0])
    ada.recall("a boat", project="*")
    kayak = bob.remember(NOTES[3], project="boathouse").id
    assert ids(ada.explain("a boat", signals=["vector"], project="*"))[0] == kayak
    bob.forget(kayak)
    assert kayak not in ids(ada.explain("a boat", signals=["vector"], project="*"))


@pytest.fixture
def loads(monkeypatch):
    """How often each identity's vectors were copied, with room for one identity of 16 chunks."""
    counted, stream = Counter(), Graph.stream

    def counting(graph, name, /, **parameters):
        counted[graph.identity] += name == "stamped_chunks" and not parameters["after"]
        return stream(graph, name, **parameters)

    monkeypatch.setattr(mirror, "_MOST_CHUNKS", 30)
    monkeypatch.setattr(Graph, "stream", counting)
    return counted


def tenants(world, tmp_path, count):
    agents = {f"{world.identity}-{n}": world.agent(identity=f"{world.identity}-{n}") for n in range(count)}
    messages = [{"text": f"The kayak is kept in room {n}."} for n in range(16)]
    for agent in agents.values():
        agent.import_path(chat_file(tmp_path / "c.jsonl", messages))
    return agents


def search(agent):
    assert ids(agent.explain("a boat", signals=["vector"]))


@pytest.mark.parametrize(("count", "burst"), [(2, 1), (3, 5)])
def test_identities_that_take_turns_do_not_evict_one_another(world, loads, tmp_path, count, burst):
    agents = tenants(world, tmp_path, count)
    for _ in range(5):
        for agent in agents.values():
            for _ in range(burst):
                search(agent)
    assert loads.total() == 1
    assert sum(map(len, world.engine.vector_copies._kept.values())) == 16


def test_a_copy_that_is_no_longer_used_gives_way(world, loads, tmp_path):
    (first, gone), (second, busy) = tenants(world, tmp_path, 2).items()
    search(gone)
    for _ in range(101):
        search(busy)
    search(gone)
    assert (loads[first], loads[second], list(world.engine.vector_copies._kept)) == (1, 1, [second])
