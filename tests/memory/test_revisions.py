"""What is said of a memory when another takes its place."""

import pytest

from tests.support import CALIBRATION, refused, texts

LONG = "The worker reads the queue. It retries three times. Logs go to the journal. It was written in March."


@pytest.mark.parametrize(
    ("title", "old", "new"),
    [
        ("No CIDR in NO_PROXY", "We will not support CIDR in NO_PROXY.", "CIDR ranges in NO_PROXY are supported."),
        ("No CIDR in NO_PROXY", "Ranges are out of scope.", "CIDR ranges in NO_PROXY are supported."),
        ("CIDR is supported", "CIDR ranges are supported.", "CIDR ranges aren't supported."),
        ("Retries enabled", "We enable retries for uploads.", "We disable retries for uploads."),
        ("Use tabs", "Indent with tabs.", "Indent with spaces."),
        ("Use tabs", "Use tabs.", "Use spaces instead of tabs."),
        ("Tabs win", "Tabs beat spaces.", "Spaces beat tabs."),
        ("Stay on Postgres", "Orders live in PostgreSQL.", "Orders live in MongoDB."),
        ("Rejected: pooling", "Pooling is too risky.", "Pooling ships in the next release."),
        ("Port 8000", "The mock listens on the usual port.", "The mock listens on port 9100."),
        ("Queue worker", LONG, f"{LONG} This was reverted."),
        ("Three retries", LONG, LONG.replace("three", "five")),
    ],
)
def test_no_revision_keeps_a_title_that_it_makes_false(ada, title, old, new):
    reply = ada.revise(ada.remember(old, title=title).id, new, "supersede")
    assert ada.read(reply.id).title is None
    assert "title" in reply.warnings[0]


@pytest.mark.parametrize(
    ("title", "old", "new"),
    [
        ("Deploy day", "We deploy on Tuesday.", "We deploy on Thursday."),
        ("No CIDR", "We will not suport CIDR ranges.", "We will not support CIDR ranges."),
        ("Queue worker", LONG, LONG.replace("the journal", "a file that is never rotated")),
        ("Mock server port", "The mock server's port is 8000.", "The mock server's port is now 9100, as agreed."),
    ],
)
def test_a_title_that_is_still_true_stays(ada, title, old, new):
    reply = ada.revise(ada.remember(old, title=title).id, new, "correct")
    assert (ada.read(reply.id).title, reply.warnings) == (title, None)


def test_a_merge_takes_no_title_that_its_words_deny(ada):
    ids = [ada.remember("We will not support CIDR.", title="No CIDR").id, ada.remember("CIDR is supported.").id]
    assert ada.read(ada.consolidate(ids, "CIDR is supported.").id).title is None


@pytest.fixture
def ports(ada):
    old = ada.remember("The mock server listens on port 8000.", valid_from="2024-01-01")
    return old, ada.remember("The mock server listens on port 9100.", valid_from="2024-06-01")


@pytest.mark.parametrize("named", ["both", "the newer", "the older"])
def test_review_lets_one_replace_another_with_its_history_intact(ada, ports, named):
    old, new = (reply.id for reply in ports)
    if named == "both":
        reply = ada.review(new, "supersede", other=old)
    else:
        ada.link(new, old, "contradicts")
        reply = ada.review(new if named == "the newer" else old, "supersede")
    assert (reply.id, reply.replaces) == (new, old)
    assert texts(ada.recall("mock server port")) == ["The mock server listens on port 9100."]
    assert texts(ada.recall("mock server port", as_of="2024-03-01")) == ["The mock server listens on port 8000."]
    assert ada.review().agenda == []
    assert ada.verify().ok


def test_review_asks_which_memory_is_replaced_and_leaves_the_persons_orders_to_them(ada, operator):
    with refused("INVALID_ARGUMENT", "name the one"):
        ada.review(ada.remember("Nothing else speaks of the mock server.").id, "supersede")
    theirs = operator.remember("Answer briefly.", kind="preference").id
    assert ada.review(ada.remember("Answer at length.", kind="preference").id, "supersede", other=theirs).held
    assert ada.read(theirs).status == "active"


def test_the_command_that_remember_prints_settles_the_conflict(shell):
    shell.json("remember", "The mock server listens on port 8000.")
    printed = shell.run("remember", "The mock server listens on port 9100.").stdout
    assert "port 8000" in printed
    assert "port 8000" in shell.run(*printed.rpartition(": substrate ")[2].split()).stdout
    assert [r["text"] for r in shell.json("list")["results"]] == ["The mock server listens on port 9100."]


def test_a_reply_gives_the_words_of_each_conflict_and_derived_memory(ada, world, ports):
    old, new = ports
    assert new.as_json()["texts"] == {old.id: "The mock server listens on port 8000."}
    ada.link(new.id, old.id, "contradicts")
    lesson = ada.reflect([new.id], "Ports\nkeep moving. " + "Really. " * 60).id
    found = next(result for result in ada.recall("mock server").results if result.id == new.id)
    for links in (found.links, ada.read(new.id).links):
        assert sorted(link.text[:18] for link in links) == ["Ports keep moving.", "The mock server li"]
    ada.link(lesson, old.id, "contradicts")
    assert any("tension" in line and "Ports keep moving." in line for line in ada.briefing().splitlines())
    revised = ada.revise(new.id, "The mock server listens on port 9200.", "correct")
    assert revised.texts[lesson].startswith("Ports keep moving.") and len(revised.texts[lesson]) <= 120
    assert "moving" not in str(world.cypher("MATCH (r:Receipt {identity: $identity}) RETURN r.reply"))


def test_rewording_is_no_pushback(ada, operator, world):
    quote = "no, run the script and never bare pytest"
    rule = ada.calibrate("Run scripts/test.", **CALIBRATION, quote=quote).id
    rule = operator.revise(rule, "In this project, run the tests with scripts/test.", "correct").id
    operator.decide(world.agent().revise(rule, "Use scripts/test here.", "correct").id, accept=True)
    operator.revise(ada.remember("The build is slwo").id, "Building takes long.", "correct")
    assert [(p.count, p.latest) for p in ada.learning().pushback] == [(1, quote)]
    operator.revise(ada.remember("The build takes 5 minutes.").id, "The build takes 9 minutes.", "correct")
    assert sum(p.count for p in ada.learning().pushback) == 2
