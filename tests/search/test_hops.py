"""Questions that need two notes, and all that is known of one subject."""

import pytest

from tests.support import ids, refused, texts

OTHERS = [
    f"The {team} team lead is based in {city} and owns the {thing} job."
    for team, city, thing in zip(
        ("search", "mobile", "growth", "data", "design", "support"),
        ("Oslo", "Lima", "Pune", "Graz", "Cork", "Kobe"),
        ("index", "push", "email", "export", "icon", "triage"),
        strict=True,
    )
]


@pytest.fixture
def pair(ada):
    for text in OTHERS:
        ada.remember(text)
    return ada.remember("billing-sync is owned by Priya Nair."), ada.remember("Priya Nair moved to Lisbon in spring.")


def test_the_note_that_a_result_names_follows_it_and_says_how_it_came(ada, pair):
    question = "Where is the owner of billing-sync based?"
    first, second = ada.recall(question, limit=3).results[:2]
    assert (first.id, first.via) == (pair[0].id, None)
    assert (second.id, second.via) == (pair[1].id, f"Priya Nair, named in {pair[0].id[:8]}")
    assert pair[1].id not in ids(ada.explain(question, limit=3, signals=["vector", "text"]))


def test_no_hop_leads_to_what_is_out_of_view(ada, pair):
    elsewhere = ada.remember("Priya Nair has a key to the vault.", project="other")
    ada.remember("billing-sync is run by Priya Nair.", project="shop")
    ada.forget(pair[1].id)
    found = ids(ada.recall("Where is the owner of billing-sync based?", project="shop", limit=20))
    assert pair[0].id in found
    assert not {pair[1].id, elsewhere.id} & set(found)


def test_about_gives_a_subjects_memories_under_any_spelling_with_its_neighbours(ada):
    mention = ada.remember("The clinic in Leeds is run by Ngozi Okafor.")
    main = ada.remember("Dr. Okafor prefers morning appointments.")
    ada.remember("Leeds has a new tram.")
    for name in ("ngozi okafor", "Dr. Okafor", "Ngozi"):
        reply = ada.recall(about=name)
        assert ids(reply) == [main.id, mention.id]
        assert (reply.subject.name, reply.subject.memories) == ("Ngozi Okafor", 2)
        assert reply.subject.spellings == ["Ngozi Okafor", "Dr. Okafor"]
        assert [(n.name, n.memories) for n in reply.subject.neighbours] == [("Leeds", 1)]
    page = ada.recall(about="Okafor", limit=1)
    rest = ada.recall(about="Okafor", limit=1, cursor=page.cursor)
    assert (ids(page) + ids(rest), rest.cursor) == ([main.id, mention.id], None)
    assert ids(ada.recall("what is there in Leeds", about="Okafor"))[0] == mention.id


def test_a_name_that_is_no_one_subject_is_searched_for_and_says_what_it_may_mean(ada):
    ada.remember("Ana Ruiz keeps the keys.")
    ada.remember("Luis Ruiz drives the van.")
    note = ada.remember("the boiler needs a new valve")
    assert "It may mean: Ana Ruiz, Luis Ruiz." in ada.recall(about="Ruiz").note
    assert ada.recall(about="Marta Ruiz").subject is None
    assert ids(ada.recall(about="boiler"))[0] == note.id


def test_a_subject_shows_only_through_memories_in_view(world, ada):
    before = world.now()
    ada.remember("Ngozi Okafor bought Project Heron.", project="secret")
    ada.remember("Dr. Okafor likes tea.", project="shop")
    reply = ada.recall(about="Okafor", project="shop")
    assert "Ngozi" not in reply.model_dump_json()
    assert "Heron" not in ada.subjects(project="shop").model_dump_json()
    assert ada.recall(about="Project Heron", project="shop").subject is None
    assert ada.recall(about="Okafor", project="shop", known_at=before).subject is None
    assert [(s.name, s.memories) for s in ada.subjects(project="*").subjects] == [
        ("Ngozi Okafor", 2),
        ("Project Heron", 1),
    ]


def test_a_list_of_subjects_says_where_it_only_estimates(ada, monkeypatch):
    for text in ("We like Postgres.", "We tune Postgres.", "We back up Postgres.", "We like Redis."):
        ada.remember(text)
    monkeypatch.setattr("substrate.memory.subjects._COUNTED", 2)
    listed = [(s.name, s.memories, s.estimated) for s in ada.subjects().subjects]
    assert listed == [("Postgres", 3, True), ("Redis", 1, None)]


def test_the_operator_joins_and_parts_subjects_and_it_outlasts_a_rebuild(world, ada, operator):
    ada.remember("We store orders in Postgres.")
    ada.remember("Backups of PostgreSQL run nightly.")
    with refused("OPERATOR_ONLY"):
        ada.join_subjects("Postgres", "PostgreSQL")
    with refused("NOT_FOUND", "Oracle"):
        operator.join_subjects("Postgres", "Oracle")
    operator.join_subjects("Postgres", "PostgreSQL")
    world.cypher("MATCH (s:Subject {identity: $identity}) DETACH DELETE s")
    world.cypher("MATCH (c:Chunk {identity: $identity}) REMOVE c.made_by")
    ada.reindex()
    assert ada.recall(about="postgres").subject.memories == 2
    operator.part_subjects("Postgres", "PostgreSQL")
    assert texts(ada.recall(about="postgres")) == ["We store orders in Postgres."]
    assert ada.verify().ok


def test_two_spellings_with_one_key_can_be_parted(ada, operator):
    ada.remember("We buy lunch at Red Hat.")
    ada.remember("The servers run on RedHat.")
    assert ada.recall(about="RedHat").subject.memories == 2
    operator.part_subjects("Red Hat", "RedHat")
    assert texts(ada.recall(about="Red Hat")) == ["We buy lunch at Red Hat."]
    assert texts(ada.recall(about="RedHat")) == ["The servers run on RedHat."]


def test_erasure_leaves_no_name_behind(world, ada, operator):
    secret = ada.remember("Quillon Marsh was seen at Harbour Lights with Ana Ruiz.")
    ada.remember("Ana Ruiz keeps the keys.")
    operator.join_subjects("Quillon Marsh", "Ana Ruiz")
    operator.erase(secret.id, confirm=True)
    left = world.cypher("MATCH (n {identity: $identity}) RETURN [properties(n), [(n)-[l]->() | properties(l)]]")
    assert "ruiz" in str(left).lower()
    assert not any(word in str(left).lower() for word in ("quillon", "harbour"))
    assert ada.verify().ok
