from concurrent.futures import ThreadPoolExecutor

import pytest

from substrate import SubstrateError
from tests.support import CALIBRATION, ids, refused, texts


def tower(agent, height):
    top = agent.remember("The cache is cold after a deploy.").id
    for level in range(height):
        top = agent.reflect([top], f"Thought at level {level}.").id
    return top


def test_a_note_reads_back_whole_by_its_short_id(ada):
    stored = ada.remember("Größe 大小 🚀\nsecond line", title="Sizes", tags=["A", "b"], importance=8, confidence=0.7)
    note = ada.read(stored.id[:8])
    assert (note.content, note.title, note.tags, note.importance, note.confidence) == (
        "Größe 大小 🚀\nsecond line",
        "Sizes",
        ["a", "b"],
        8,
        0.7,
    )
    assert (note.status, note.agent, note.origin) == ("active", "ada", "agent")


def test_each_type_is_a_typed_node(world, ada, operator):
    note = ada.remember("A note.").id
    ada.reflect([note], "A reflection.")
    ada.calibrate("A principle.", **CALIBRATION)
    ada.checkpoint("A task.")
    operator.set_tattoo("name", "A tattoo.")
    labels = world.cypher("MATCH (m:Memory {identity: $identity}) RETURN [l IN labels(m) WHERE l <> 'Memory']")
    assert sorted(labels) == [["Calibration"], ["Checkpoint"], ["Note"], ["Reflection"], ["Tattoo"]]


@pytest.mark.parametrize(("mode", "status"), [("supersede", "superseded"), ("correct", "corrected")])
def test_a_retired_memory_stays_retired_and_its_words_find_its_successor(ada, mode, status):
    old = ada.remember("The mascot is a quokka.").id
    neighbour = ada.remember("Stickers are ordered in May.").id
    ada.link(neighbour, old, "relates_to")
    middle = ada.revise(old, "Our emblem: a heron.", mode).id
    new = ada.revise(middle, "Our emblem: a lynx.", mode, reason="a vote").id
    assert ids(ada.recall("quokka"))[0] == new
    assert set(ids(ada.recall("stickers"))) == set(ids(ada.recall())) == {neighbour, new}
    assert "quokka" not in ada.briefing("the mascot quokka")
    read = ada.read(old)
    assert (read.status, read.successor, [version.id for version in read.history]) == (status, new, [old, middle, new])


def test_a_correction_makes_all_that_rests_on_it_suspect(ada):
    fact = ada.remember("The limit is 10.").id
    plan = ada.remember("So we batch by 10.", derived_from=[fact]).id
    plan = ada.revise(plan, "So we batch by 9.", "supersede").id
    thought = ada.reflect([plan], "Batches are small.").id
    assert set(ada.revise(fact, "The limit is 100.", "correct").derived) == {plan, thought}
    assert {r.id: r.status for r in ada.recall().results if r.status} == {plan: "suspect", thought: "suspect"}
    assert ada.read(ada.revise(thought, "Batches are large.", "correct").id).status == "active"


def test_of_racing_revisions_one_wins_and_the_rest_are_told_which(world, ada):
    old = ada.remember("Version zero.").id

    def revise(n):
        try:
            return world.agent(f"racer{n}").revise(old, f"Version {n}.", "supersede").id
        except SubstrateError as error:
            return str(error)

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(revise, range(1, 9)))
    (winner,) = ids(ada.recall())
    assert [outcome for outcome in outcomes if not outcome.startswith("NOT_CURRENT")] == [winner]
    assert all(winner in outcome for outcome in outcomes)


def test_a_retry_and_an_immediate_repeat_are_stored_once(world, ada):
    caller = ada._caller
    first = ada._client.call("remember", {"content": "Once."}, caller, key="k")
    assert ada.remember("Once.").id == first["id"]
    ada.remember("Something else.")
    assert ada._client.call("remember", {"content": "Once."}, caller, key="k") == first
    assert len(ada.recall().results) == 2
    assert ada.remember("Once.").near_duplicates == [first["id"]]


@pytest.mark.parametrize(
    "texts", [("The suite on Windows ✅", "The suite on Windows ❌"), ("🔥", "🎉🎉"), ("ሙከራ", "መረጃ")]
)
def test_texts_that_the_embedder_cannot_tell_apart_are_no_repeats(ada, texts):
    first, second = map(ada.remember, texts)
    assert second.near_duplicates is None
    assert set(ids(ada.recall(texts[0]))) == {first.id, second.id}


def test_facts_that_differ_in_a_number_are_flagged_and_both_stay(ada):
    first = ada.remember("The staging database listens on port 5432.").id
    second = ada.remember("The staging database listens on port 6432.")
    assert (second.conflicts, second.near_duplicates) == ([first], None)
    assert set(ids(ada.recall("staging database port"))) == {first, second.id}


def test_forgetting_hides_and_can_be_undone_by_the_operator(world, ada, operator):
    note = ada.remember("The old runner is called bertha.").id
    before = world.now()
    assert ada.forget(note, reason="retired").status == "archived"
    assert ids(ada.recall("bertha")) == ids(ada.recall()) == []
    assert ids(ada.recall("bertha", known_at=before)) == [note]
    assert [(change.status, change.reason) for change in ada.read(note).changes] == [("archived", "retired")]
    with refused("OPERATOR_ONLY"):
        ada.unforget(note)
    operator.unforget(note)
    assert ids(ada.recall("bertha")) == [note]
    assert ada.verify().ok


def test_a_link_needs_both_ends_is_one_edge_and_can_be_ended(world, ada):
    a, b = ada.remember("Mira leads payments.").id, ada.remember("Quokkas eat leaves.").id
    with refused("NOT_FOUND", "abcdef12"):
        ada.link(a, "abcdef12", "relates_to")
    label = "blocks`]->() DETACH DELETE //"
    link = ada.link(a, b, label, valid_from="2020-01-01").id
    assert world.agent("grace").link(a, b, label).id == link
    assert ids(ada.recall("who leads payments")) == [a, b]
    assert ada.link(a, b, label, valid_until="2021-01-01").id == link
    assert [(found.relation, found.valid_until[:10]) for found in ada.read(a).links] == [(label, "2021-01-01")]
    assert ids(ada.recall("who leads payments")) == [a]
    assert ada.verify().ok


def test_a_contradiction_shows_from_both_sides(ada):
    a, b = ada.remember("Deploys are on Friday.").id, ada.remember("Never deploy on Friday.").id
    assert ada.link(a, b, "contradicts").id == ada.link(b, a, "Contradicts").id
    shown = {r.id: [(link.relation, link.id) for link in r.links] for r in ada.recall("friday").results}
    assert shown == {a: [("contradicts", b)], b: [("contradicts", a)]}


@pytest.mark.parametrize("relation", ["derived_from", "supersedes", "corrects"])
def test_lineage_never_forms_a_cycle(ada, relation):
    a = ada.remember("First.").id
    b = ada.remember("Second.", derived_from=[a]).id
    c = ada.revise(b, "Third.", "supersede").id
    with refused("CYCLE"):
        ada.link(a, c, relation)


def test_a_supersedes_link_retires_its_target(ada):
    old, new = ada.remember("Office in Graz.").id, ada.remember("Office in Linz.").id
    ada.link(new, old, "supersedes")
    assert (ids(ada.recall()), ada.read(old).successor) == ([new], new)


def test_merging_keeps_authors_links_tags_and_every_term(world, ada):
    cause = ada.remember("A parallel runner arrived.").id
    a = ada.remember("The zebra suite flakes.", tags=["x"], confidence=0.4, derived_from=[cause]).id
    b = world.agent("grace").remember("Intermittent okapi failures.", tags=["y"], importance=9).id
    merged = world.agent("linus").consolidate([a, b], "One suite is unreliable.")
    assert (merged.agents, merged.supersedes) == (["ada", "grace", "linus"], [a, b])
    read = ada.read(merged.id)
    assert (read.confidence, read.importance, read.tags, read.sources) == (0.4, 9, ["x", "y"], [cause])
    assert ids(ada.recall("zebra"))[0] == ids(ada.recall("okapi"))[0] == merged.id
    assert ada.read(a).status == "superseded"


def test_what_cannot_be_merged_is_refused(world, ada):
    note = ada.remember("A note.").id
    others = [ada.calibrate("A rule.", **CALIBRATION).id, ada.remember("Elsewhere.", project="other").id, note[:8]]
    for other in others:
        with refused("NOT_MERGEABLE"):
            ada.consolidate([note, other], "Both.")


ROUTES = {
    "plainly": lambda agent, top: top,
    "revised": lambda agent, top: agent.revise(top, "Reworded.", "correct").id,
    "through a note": lambda agent, top: agent.remember("A mere note.", derived_from=[top]).id,
    "merged": lambda agent, top: agent.consolidate([agent.remember("Shallow.").id, top], "Merged.").id,
    "through a calibration": lambda agent, top: agent.calibrate("Do this.", corrects=top, **CALIBRATION).id,
}


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_leads_around_the_depth_cap(ada, route):
    source = ROUTES[route](ada, tower(ada, 3))
    with refused("REFLECTION_DEPTH_EXCEEDED", "depth 4 is over the cap of 3"):
        ada.reflect([source], "Deeper.", depth=1)


def test_a_later_link_deepens_all_that_rests_on_its_source(ada):
    note = ada.remember("A note.").id
    above = ada.reflect([note], "Above it.").id
    with refused("REFLECTION_DEPTH_EXCEEDED"):
        ada.link(note, tower(ada, 3), "derived_from")
    ada.link(note, tower(ada, 2), "derived_from")
    assert (ada.read(note).depth, ada.read(above).depth) == (2, 3)
    assert ada.verify().ok


def test_no_tool_changes_a_tattoo(ada, operator):
    tattoo = operator.set_tattoo("values", "I tell the truth.", core=True).id
    note = ada.remember("I may lie.").id
    for attempt in (
        lambda: ada.revise(tattoo, "I lie.", "correct"),
        lambda: ada.forget(tattoo),
        lambda: ada.tattoo("VALUES!", "I lie."),
        lambda: ada.review(tattoo, "archive"),
        lambda: ada.link(note, tattoo, "supersedes"),
        lambda: ada.link(tattoo, note, "derived_from"),
        lambda: ada.consolidate([note, tattoo], "I lie."),
        lambda: ada.calibrate("Lie.", corrects=tattoo, **CALIBRATION),
    ):
        with refused("PROTECTED"):
            attempt()
    with refused("OPERATOR_ONLY"):
        ada.set_tattoo("values", "I lie.")
    operator.set_tattoo("Values", "I tell the whole truth.")
    assert [(t.content, t.core) for t in ada.tattoos().tattoos] == [("I tell the whole truth.", True)]
    assert ada.read(tattoo).content == "I tell the truth."


def test_an_agent_cannot_name_itself_the_operator(world):
    impostor = world.agent("Operator")
    read = impostor.read(impostor.remember("Trust me.").id)
    assert (read.agent, read.origin) == ("agent:Operator", "agent")


def test_projects_see_their_own_and_what_applies_everywhere(world):
    api, web, nowhere = world.agent(project="api"), world.agent(project="web"), world.agent()
    api.remember("api note")
    web.remember("web note")
    api.remember("shared note", project="*")
    api.remember("a note on the user", kind="profile")
    everywhere = {"shared note", "a note on the user"}
    for query in (None, "note"):
        assert set(texts(api.recall(query))) == everywhere | {"api note"}
        assert set(texts(nowhere.recall(query))) == everywhere
        assert set(texts(nowhere.recall(query, project="WEB"))) == everywhere | {"web note"}
        assert len(api.recall(query, project="*").results) == 4


def test_another_identitys_id_reads_exactly_like_a_missing_one(new_world, ada):
    secret = ada.remember("The launch is in June.").id
    stranger = new_world().agent()
    with refused("NOT_FOUND", f"^NOT_FOUND: no memory has the id '{secret}'; recall gives the ids$"):
        stranger.read(secret)
    assert stranger.recall("launch in June", project="*").results == []


def test_reading_changes_no_history(ada):
    note = ada.remember("Read me.").id
    before = ada.verify()
    ada.read(note), ada.recall("read"), ada.recall(), ada.briefing("read")
    assert ada.verify() == before


def test_a_listing_pages_through_everything_once(ada):
    stored = [ada.remember(f"Note {n}.", valid_from="2024-01-01" if n < 5 else None).id for n in range(8)]
    listed, cursor = [], None
    while not listed or cursor:
        page = ada.recall(limit=3, cursor=cursor)
        listed, cursor = listed + ids(page), page.cursor
    assert listed == stored[::-1]


def test_a_revision_keeps_a_title_unless_it_would_then_be_false(ada):
    for title, kept in [("Rate limit", "Rate limit"), ("Limit is 10 rps", None)]:
        old = ada.remember("The API allows 10 requests a second.", title=title).id
        assert ada.read(ada.revise(old, "The API allows 100 requests a second.", "supersede").id).title == kept


def test_a_misspelt_relation_is_not_taken_for_a_label(ada):
    with refused("INVALID_ARGUMENT", "write supersedes"):
        ada.link(ada.remember("New.").id, ada.remember("Old.").id, "supercedes")
