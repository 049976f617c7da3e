from substrate.recall import mirror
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
    assert len(world.engine.mirrors._kept[world.identity]) == 7
    world.engine.mirrors.discard(world.identity)
    monkeypatch.setattr(mirror, "_MOST_CHUNKS", 3)
    assert answers() == copied
    assert len(world.engine.mirrors._kept[world.identity]) == 0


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
