"""A later note that gives another value ranks first, and marks the earlier one."""

import pytest

from substrate.home.settings import OFF
from substrate.language import replacement
from substrate.language.models import Judge
from substrate.memory import outdating
from tests.support import chat_file, eventually, ids

CHANGES = [
    ("CI runs on GitHub Actions.", "We moved CI to Buildkite last week.", "Where does CI run?"),
    ("We will not support wildcard hosts.", "Wildcard hosts are now supported.", "Will we support wildcard hosts?"),
    ("Dana cuts the releases.", "Marek took over cutting the releases.", "Who cuts the releases?"),
    ("The capital of Orlavia is Tesk.", "The capital of Orlavia is Brunn.", "What is the capital of Orlavia?"),
]
BOTH_STAND = [
    ("Tested the summariser with the 3b model.", "Tested the summariser with the 7b model."),
    ("Mira maintains the importer.", "Mira maintains the style guide."),
    ("The orders API runs on port 7001.", "The images API runs on port 7002."),
]
OLD, NEW = "The preview server listens on port 8080.", "The preview server now listens on port 9090."


def marks(reply):
    return {result.id: result.outdated_by for result in reply.results if result.outdated_by}


def test_the_present_value_ranks_first_and_only_what_was_replaced_is_marked(ada):
    stored = {text: ada.remember(text).id for n in (0, 1) for text in (row[n] for row in CHANGES + BOTH_STAND)}
    ada.curate()
    assert marks(ada.recall(limit=100)) == {stored[old]: stored[new] for old, new, _ in CHANGES}
    for old, new, question in CHANGES:
        assert ids(ada.recall(question))[:2] == [stored[new], stored[old]]
    briefing = ada.briefing()
    assert "Buildkite" in briefing
    assert ada.verify().ok


def test_a_plain_change_is_judged_within_the_call_and_the_past_keeps_its_value(world, ada):
    old = ada.remember(OLD).id
    world.wait(24)
    then = world.now()
    world.wait(24)
    new = ada.remember(NEW)
    assert (new.outdates, new.texts[old]) == ([old], OLD)
    assert ids(ada.recall(OLD)) == [new.id, old]
    for lens in ({"as_of": then}, {"known_at": then}):
        past = ada.recall("preview server port", **lens)
        assert (ids(past), marks(past)) == ([old], {})
    ada.forget(new.id)
    assert marks(ada.recall()) == {}


def test_later_means_valid_time_and_a_chain_leads_to_the_last(ada):
    last = ada.remember("The preview server now listens on port 7070.").id
    first = ada.remember(OLD, valid_from="2020-01-01").id
    middle = ada.remember(NEW, valid_from="2021-01-01").id
    ada.curate()
    found = ada.recall(OLD)
    assert (ids(found)[0], marks(found).keys()) == (last, {first, middle})
    assert ids(ada.recall("which port did the preview server listen on in 2020"))[0] == first


@pytest.mark.parametrize("ports", [(8080, 9090, 8080), (9100, 9200, 9100)])
def test_a_value_that_changes_back_ranks_first(ada, ports):
    stored = [ada.remember(f"The staging server listens on port {port}.").id for port in ports]
    for _ in range(2):
        found = ada.recall("staging port")
        assert (ids(found)[:2], marks(found)) == ([stored[2], stored[1]], {stored[1]: stored[2]})
        ada.curate()


def test_a_hop_starts_from_the_present_value(ada):
    for text in ("billing-sync is owned by Priya Nair.", "Priya Nair sits in Leeds.", "Omar Said sits in Porto."):
        ada.remember(text)
    ada.remember("billing-sync is now owned by Omar Said.")
    ada.curate()
    found = [result.text for result in ada.recall("Where does the owner of billing-sync sit?").results]
    assert found.index("Omar Said sits in Porto.") < found.index("Priya Nair sits in Leeds.")


def test_an_agent_disputes_the_persons_own_word_and_does_not_outdate_it(ada, operator):
    old = operator.remember(OLD).id
    new = ada.remember(NEW)
    assert (new.outdates, new.conflicts) == (None, [old])
    found = ada.recall("preview server port")
    assert marks(found) == {}
    assert [link.relation for result in found.results for link in result.links] == ["contradicts"] * 2
    assert [(item.kind, item.other) for item in ada.review().agenda] == [("conflict", old)]


@pytest.mark.parametrize(("decision", "left"), [("supersede", 1), ("tension", 2)])
def test_the_agenda_settles_it_for_good(world, ada, decision, left):
    ada.remember(OLD)
    ada.remember(NEW)
    (item,) = ada.review().agenda
    ada.review(item.id, decision)
    world.cypher("MATCH (c:Chunk {identity: $identity}) REMOVE c.made_by")
    ada.reindex()
    assert (len(ids(ada.recall())), marks(ada.recall()), ada.review().agenda) == (left, {}, [])


def test_other_projects_and_messages_outdate_nothing(ada, tmp_path):
    ada.remember(OLD, project="shop")
    ada.remember(NEW, project="blog")
    ada.import_path(chat_file(tmp_path / "chat.jsonl", [{"text": NEW}]), project="shop")
    ada.curate()
    assert marks(ada.recall(project="*")) == {}


def test_a_merged_note_is_as_old_as_what_it_says(world, ada):
    for text in (OLD, OLD, NEW):
        world.agent().remember(text)
    ada.curate()
    # The merged note is new, so the judge reads it in the next run.
    ada.curate()
    assert [(r.text, bool(r.outdated_by)) for r in ada.recall("preview server port").results] == [
        (NEW, False),
        (OLD, True),
    ]


def test_the_service_finds_a_change_unasked(shell):
    with shell.api() as ada:
        old, new = (ada.remember(text).id for text in CHANGES[0][:2])
        assert eventually(lambda: marks(ada.recall()), 300) == {old: new}


def test_of_long_notes_the_sentences_that_differ_are_compared():
    padding = "".join(
        f"Step {n} of its set-up is written down in the shared folder, for all to read. " for n in range(4)
    )
    assert replacement.statements(OLD, padding + NEW, 0.5)[:2] == (OLD, NEW)
    assert replacement.statements(padding * 2 + OLD, NEW, 0.5) is None


def test_a_note_like_an_outdated_one_still_gets_its_hints(ada):
    old = ada.remember(f"{OLD} Mira set that up.").id
    ada.remember("We moved the preview server to port 9090.")
    ada.curate()
    assert ada.recall(OLD).results[1].outdated_by
    assert ada.remember(f"{OLD} Mira set that up!").near_duplicates == [old]


def test_a_question_about_a_past_month_gets_the_value_of_that_month(ada):
    for size, since in ((10, "2023-01-05"), (20, "2024-03-01"), (50, "2024-10-01")):
        ada.remember(f"The pool size is {size}.", valid_from=since)
    ada.reindex()
    asked = ("what was the pool size in August 2024?", "what was the pool size in June 2023?", "what is the pool size?")
    assert [ada.recall(query).results[0].text for query in asked] == [f"The pool size is {n}." for n in (20, 10, 50)]


SEVERAL_VALUES = [
    ("The user's allergy is Penicillin.", "The user's allergy is Ibuprofen."),
    ("The owner of ledger-api is Priya Nair.", "The owner of ledger-api is Omar Said."),
    ("The exporter's dependency is Pandas.", "The exporter's dependency is Arrow."),
    ("My daughter is Lena.", "My daughter is Sofia."),
    ("The API runs on Postgres.", "We replaced Postgres credentials on Monday."),
    ("We install with yarn.", "It is false that pnpm replaced yarn."),
]


def test_what_can_have_several_values_keeps_them_all(ada):
    replies = [ada.remember(text, kind="fact") for pair in SEVERAL_VALUES for text in pair]
    assert [reply.outdates for reply in replies if reply.outdates] == []
    ada.curate()
    assert marks(ada.recall(limit=100)) == {}
    assert all(allergy in ada.briefing("the user's allergy") for allergy in ("Penicillin", "Ibuprofen"))


def test_with_no_judge_nothing_is_marked(world, ada):
    world.engine.judge = Judge(OFF)
    old, new = ada.remember(OLD), ada.remember(NEW)
    ada.reindex()
    assert (new.outdates, new.conflicts, marks(ada.recall())) == (None, [old.id], {})


def test_a_caller_does_not_wait_for_a_busy_judge_and_the_mark_comes_later(world, ada, monkeypatch):
    old = ada.remember(OLD).id
    with monkeypatch.context() as patch, world.engine.judge._default._lock:
        patch.setattr(world.engine.judge, "patience", 0.01)
        new = ada.remember(NEW)
        assert (new.outdates, new.conflicts, marks(ada.recall())) == (None, [old], {})
    ada.curate()
    assert marks(ada.recall()) == {old: new.id}
    # The reading that nobody waited for must not run on into the next test.
    with outdating._a_caller_waits:
        pass


def test_a_backlog_is_not_compared_within_a_call_and_does_not_crowd_out_its_note(world, ada, tmp_path):
    for n in range(110):
        (tmp_path / f"{n}.md").write_text(f"Shelf {n} holds seed packets.")
    ada.import_path(tmp_path, format="notes")
    world.cypher("MATCH (c:Chunk {identity: $identity}) SET c.uncompared = true")
    old = ada.remember(OLD).id
    assert ada.remember(NEW).outdates == [old]
    assert world.cypher("RETURN COUNT { (:Chunk {identity: $identity, uncompared: true}) }") == [112]


def test_the_marks_of_an_older_release_hide_nothing_and_are_judged_again(world, ada):
    pairs = [[ada.remember(text, kind="fact").id for text in pair] for pair in (SEVERAL_VALUES[0], (OLD, NEW))]
    ada.reindex()
    world.cypher("MATCH (:Memory {identity: $identity})-[l:OUTDATES|LIKELY_OUTDATES|MAY_OUTDATE]->() DELETE l")
    world.cypher(
        "UNWIND $pairs AS pair MATCH (a:Memory {identity: $identity, id: pair[0]}), "
        "(b:Memory {identity: $identity, id: pair[1]}) CREATE (b)-[:OUTDATES {identity: $identity, at: b.at}]->(a)",
        pairs=pairs,
    )
    graph = world.engine.database.scoped(world.identity)
    outdating.withdraw_old_marks(graph)
    assert marks(ada.recall()) == {}
    ada.curate()
    outdating.withdraw_old_marks(graph)
    assert marks(ada.recall()) == dict(pairs[1:])
