import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from substrate.ledger.canonical import event_hash
from substrate.ledger.keys import EVENT, Anchor, Keyring, Signer
from tests.support import refused

A = "MATCH (a:Memory {identity: $identity, id: $a}) "
LINK = A + "MATCH (a)<-[l:DERIVED_FROM]-(b) "


def event(seq):
    return f"MATCH (e:Event {{identity: $identity, seq: {seq}}}) "


@pytest.fixture
def history(ada):
    """Six events: genesis, ada's enrolment, and four writes."""
    a = ada.remember("The walrus is grey.").id
    b = ada.remember("So paint it grey.", derived_from=[a]).id
    c = ada.remember("Unrelated.").id
    ada.forget(c, reason="noise")
    assert (ada.verify().ok, ada.verify().events) == (True, 6)
    return {"a": a, "b": b, "c": c}


TAMPERING = {
    "text": (A + "SET a.content = 'The walrus is pink.'", "Note {a} was edited"),
    "start of window": (A + "SET a.valid_from = datetime()", "Note {a} was edited"),
    "end of window": (A + "SET a.valid_until = '2001'", "Note {a} was edited"),
    "author": (A + "SET a.agent = 'grace'", "Note {a} was edited"),
    "new property": (A + "SET a.core = true", "Note {a} was edited"),
    "type": (A + "SET a:Tattoo", "{a} was edited"),
    "status": ("MATCH (c:Memory {identity: $identity, id: $c}) SET c.status = 'active'", "Note {c} was edited"),
    "past state": ("MATCH (c:Memory {identity: $identity, id: $c}) REMOVE c.state_at", "Note {c} was edited"),
    "reason": ("MATCH (r:Reason {identity: $identity}) SET r.text = 'other'", "Reason "),
    "agent's name": ("MATCH (n:Agent {identity: $identity}) SET n.name = 'grace'", "Agent "),
    "deleted node": (A + "DETACH DELETE a", "Note {a} was deleted"),
    "moved node": (A + "SET a.identity = 'elsewhere'", "Note {a} was deleted"),
    "forged node": (A + "CREATE (n:Memory:Note) SET n = a {.*, id: 'f0rged'}", "Note f0rged is forged"),
    "deleted link": (LINK + "DELETE l", "was deleted: event 4"),
    "link's window": (LINK + "SET l.valid_until = '2001'", "({b} derived_from {a}) was edited"),
    "reversed link": (
        LINK + "CREATE (a)-[n:DERIVED_FROM]->(b) SET n = properties(l) DELETE l",
        "({a} derived_from {b})",
    ),
    "forged link": (LINK + "CREATE (a)-[:CONTRADICTS]->(b)", "({a} contradicts {b}) is forged"),
    "link from outside": (A + "CREATE (:Stranger)-[:CORRECTS]->(a)", "corrects {a}) is forged"),
    "chunk's terms": (A + "MATCH (a)<--(c:Chunk) SET c.terms = ' pink '", "chunks of {a}"),
    "deleted chunk": (A + "MATCH (a)<--(c:Chunk) DETACH DELETE c", "chunks of {a}"),
    "edited event": (event(4) + "SET e.at = '2001-01-01T00:00:00.000000Z'", "event 4 was edited"),
    "removed event": (event(4) + "DELETE e", "event 4 is missing"),
    "reordered events": (
        event(4) + "MATCH (f:Event {identity: $identity, seq: 5}) SET e.seq = 0 SET f.seq = 4 SET e.seq = 5",
        "event 4 was edited or moved",
    ),
    "signature": (event(4) + "SET e.signature = reverse(e.signature)", "event 4 has a signature"),
    "cut tail": (
        event(6)
        + "DELETE e WITH 1 AS _ "
        + event(5)
        + "MATCH (i:Identity {identity: $identity}) SET i.seq = 5, i.head = e.hash",
        "event 6 is missing",
    ),
    "everything": ("MATCH (n {identity: $identity}) DETACH DELETE n", "event 1 is missing"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_verify_names_the_first_bad_event_or_node(world, ada, history, name):
    statement, expected = TAMPERING[name]
    world.cypher(statement, **history)
    verdict = ada.verify()
    assert not verdict.ok
    assert expected.format(**history) in verdict.problems[0].message


def test_an_event_signed_again_with_another_key_is_named(world, ada, history):
    (stored,) = world.cypher(event(6) + "RETURN properties(e)")
    stranger = Signer(Ed25519PrivateKey.generate())
    stored["key"] = stranger.public
    stored["hash"] = event_hash(stored)
    stored["signature"] = stranger.sign(EVENT, stored["hash"])
    world.cypher(event(6) + "SET e = $stored", stored=stored)
    assert ada.verify().problems[0].message == "event 6 is signed by a key that was never enrolled"


def test_a_chain_made_with_other_keys_fails_and_takes_no_writes(world, ada, history, tmp_path):
    world.engine.ledger.keys = Keyring(tmp_path)
    assert ada.verify().problems[0].message.startswith("event 1 names an operator's key that is not this home's")
    with refused("FOREIGN_LEDGER", "keys/"):
        ada.remember("From elsewhere.")


def test_new_writes_do_not_paper_over_a_cut_tail(world, ada, history):
    world.cypher(TAMPERING["cut tail"][0])
    for n in range(3):
        ada.remember(f"Later {n}.")
    assert ada.verify().problems[0].event == 6


def test_a_crash_between_commit_and_anchor_is_no_alarm(world, ada, history):
    (fourth,) = world.cypher(event(4) + "RETURN e.hash")
    world.engine.ledger.anchors.reset(world.identity, Anchor(4, fourth))
    ada.remember("After the crash.")
    assert ada.verify().ok


def test_reindex_mends_damaged_chunks(world, ada, history):
    world.cypher(TAMPERING["deleted chunk"][0] + " CREATE (:Chunk {identity: $identity})", **history)
    ada.reindex()
    assert ada.verify().ok
    assert ada.recall("walrus").results[0].id == history["a"]


def test_events_hold_no_words(world):
    agent = world.agent("walrus", session="walrus", project="walrus")
    note = agent.remember("walrus", title="walrus", tags=["walrus"], quote="walrus").id
    agent.link(note, agent.remember("other").id, "walrus")
    agent.forget(note, reason="walrus")
    assert "walrus" not in json.dumps(world.cypher("MATCH (e:Event {identity: $identity}) RETURN properties(e)"))


def test_the_log_says_who_did_what(ada, operator):
    note = ada.remember("One.").id
    operator.forget(note)
    assert [(e.seq, e.agent, e.operation, e.changed) for e in ada.log(limit=2).events] == [
        (4, "operator", "forget", [f"{note} archived"]),
        (3, "ada", "remember", []),
    ]


def test_every_field_of_an_event_changes_its_hash(world, history):
    (stored,) = world.cypher(event(3) + "RETURN properties(e)")
    covered = {name for name in stored if event_hash(stored | {name: "other"}) != stored["hash"]}
    assert covered == {"format", "seq", "previous", "at", "operation", "key", "session", "entries"}
