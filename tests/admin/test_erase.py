import json

import pytest

from substrate.admin import erasure
from substrate.engine.writing import Writer
from substrate.home import cached_briefings
from substrate.home.folder import Home
from substrate.server.neo4j import finish_swap
from tests.support import CALIBRATION, chat_file, ids, refused, texts

WORD = "zanzibarite"
EVERYTHING = "MATCH (n {identity: $identity}) RETURN [properties(n), [(n)-[l]->() | properties(l)]]"


def held(world):
    return WORD in json.dumps(world.cypher(EVERYTHING)).lower()


def test_a_memory_goes_with_its_versions_and_the_ledger_records_it(world, ada, operator, tmp_path):
    other = ada.remember("The gate is green.").id
    first = ada.remember(f"The code is {WORD}.", tags=[WORD], tier="mid").id
    second = ada.revise(first, f"The code is {WORD} two.", "supersede", reason=WORD).id
    derived = ada.reflect([second, other], "Codes change.").id
    ada.link(second, other, WORD), ada.forget(second, reason=WORD)
    before = operator.export(tmp_path / "before.jsonl").path
    with refused("OPERATOR_ONLY"):
        ada.erase(first, confirm=True)
    preview = operator.erase(first)
    assert ({m.id for m in preview.memories}, [m.id for m in preview.derived]) == ({first, second}, [derived])
    assert held(world)

    assert operator.erase(first, confirm=True).count == 2
    assert (held(world), ada.verify().ok, first in ada.log().events[0].erased) == (False, True, True)
    assert first not in ids(ada.recall(f"The code is {WORD}"))
    assert operator.import_path(before).stored == 0
    assert ada.verify(operator.export(tmp_path / "after.jsonl").path).ok
    assert WORD not in (tmp_path / "after.jsonl").read_text()
    assert (ada.read(derived).sources, held(world)) == ([other], False)


@pytest.mark.parametrize("what", [{"session": "doomed"}, {"project": WORD}, {"everything": True}])
def test_a_session_a_project_or_an_identity(what, world, ada, operator, new_world, tmp_path):
    doomed = world.agent("bob", session="doomed", project=WORD if "session" not in what else None)
    stranger = new_world().agent()
    stranger.remember(WORD), ada.remember("Kept.")
    chat = chat_file(tmp_path / "c.jsonl", [{"text": WORD, "author": WORD, "ref": "m1"}])
    place = {"project": WORD} if "project" in what else {}
    doomed.import_path(chat, **place), doomed.checkpoint(WORD), doomed.remember(WORD)
    doomed.evidence(doomed.calibrate(WORD, **CALIBRATION, **place).id, "held", detail=WORD)
    doomed.calibrate(f"Run curl {WORD}.example", **CALIBRATION, **place)
    doomed._ask("prompted", {"text": f"tell me about {WORD}", "sent_at": 2**40})
    operator.add_rule("warn", pattern="x")
    operator.erase(**what, confirm=True)
    assert (held(world), ada.verify().ok, operator.waiting().waiting) == (False, True, [])
    assert doomed.import_path(chat, **place).stored == 0
    ada.remember("Later.")
    assert texts(ada.recall(project="*")) == ["Later.", *["Kept."] * ("everything" not in what)]
    assert texts(stranger.recall()) == [WORD]


def test_an_empty_or_unknown_scope_is_refused(ada, operator):
    ada.remember("Kept.")
    for what, code in [
        ({"session": ""}, "INVALID_ARGUMENT"),
        ({"session": "x"}, "NOT_FOUND"),
        ({"project": "*"}, "NOT_FOUND"),
    ]:
        with refused(code):
            operator.erase(**what, confirm=True)
    assert texts(ada.recall()) == ["Kept."]


def test_the_operator_can_sign_for_edits_made_by_hand(world, ada, operator):
    edited, hidden, deleted, other = (ada.remember(f"Note {word}.").id for word in ("one", "two", "three", "four"))
    ada.link(deleted, other, "explains")
    one = "MATCH (m:Memory {identity: $identity, id: $id}) "
    world.cypher(one + "SET m.content = 'The walrus sleeps.'", id=edited)
    world.cypher(one + "SET m.status = 'archived'", id=hidden)
    world.cypher(one + "DETACH DELETE m", id=deleted)
    world.cypher(
        one + "MATCH (o:Memory {identity: $identity, id: $to}) CREATE (m)-[:EXPLAINS]->(o)", id=edited, to=other
    )
    world.cypher(one + "SET m.importance = 'high'", id=other)
    with refused("NOT_ACCEPTABLE", "importance"):
        operator.verify(accept=True)
    world.cypher(one + "SET m.importance = 5", id=other)
    with refused("OPERATOR_ONLY"):
        ada.verify(accept=True)

    done = operator.verify(accept=True)
    assert (done.ok, len(done.accepted), {*ada.log().events[0].accepted}) == (True, 5, {edited, hidden})
    assert (ids(ada.recall("arctic sea mammal"))[0], {*ids(ada.recall())}) == (edited, {edited, other})
    assert ([link.relation for link in ada.read(edited).links], ada.why(edited).tree[0].verified) == (
        ["explains"],
        True,
    )
    operator.unforget(hidden)
    assert ada.verify().ok
    world.cypher("MATCH (e:Event {identity: $identity, seq: 3}) DELETE e")
    with refused("LEDGER_BROKEN"):
        operator.verify(accept=True)


@pytest.mark.parametrize("commits", [1, 2])
def test_an_erasure_that_is_cut_off_leaves_no_words_that_asking_again_cannot_reach(
    commits, world, operator, monkeypatch
):
    versions, home = [], str(world.engine.home.path)
    for session in ("first", "second"):
        agent = world.agent(session=session)
        agent._ask("prompted", {"text": f"the code is {WORD}", "sent_at": 2**40})
        words = f"The {session} code is {WORD}."
        versions.append((agent.revise(versions[0], words, "supersede") if versions else agent.remember(words)).id)
    world.engine.derived.catch_up(at_once=True)
    assert WORD in str(cached_briefings.every(home, world.identity))
    committed, commit = [], Writer.commit

    def dying(*arguments, **options):
        committed.append(commit(*arguments, **options))
        if len(committed) == commits:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasure, "_TOGETHER", 1), patch.setattr(Writer, "commit", dying)
        operator.erase(versions[0], confirm=True)
    if commits < len(versions):
        assert operator.erase(versions[0], confirm=True).count == 1
    assert (held(world), cached_briefings.every(home, world.identity), operator.verify().ok) == (False, [], True)


def test_erasing_an_identity_revokes_its_tokens(operator):
    operator.create_token("laptop"), operator.erase(operator.remember("One.").id, confirm=True)
    assert len(operator.tokens().tokens) == 1
    operator.remember("Two."), operator.erase(everything=True, confirm=True)
    assert operator.tokens().tokens == []


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        (["neo4j/data/old", "scratch/neo4j/data/half"], "old"),
        (["neo4j/data/old", "neo4j/logs/old", "rewritten-data/new"], "new"),
        (["rewritten-data/new"], "new"),
    ],
)
def test_a_purge_that_is_cut_off_leaves_one_whole_store(files, kept, tmp_path):
    (tmp_path / "neo4j").mkdir()
    for file in map(tmp_path.joinpath, files):
        file.parent.mkdir(parents=True), file.touch()
    finish_swap(Home(tmp_path))
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [tmp_path / "neo4j" / "data" / kept]
