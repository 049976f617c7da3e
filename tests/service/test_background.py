"""What the service does unasked fails no caller, and one identity's failure stops no other's."""

import time
import uuid
from contextlib import suppress

import pytest

from substrate import SubstrateError
from substrate.access.tokens import Grants
from substrate.admin.reindex import embed_pending
from substrate.graph.database import Database, Graph
from substrate.home import cached_briefings, files, folder
from substrate.language.embedder import Embedder
from substrate.service.daemon import Service
from substrate.service.jobs import Upkeep, back_up_and_curate
from substrate.service.supervisor import Supervisor
from tests.support import refused, texts

OUTAGE = SubstrateError("DATABASE_UNAVAILABLE", "a lock was not free")


def event(agent, operation, **arguments):
    return agent._ask(operation, {"sent_at": time.time(), "answered": True} | arguments).get("text")


def start(agent, source="startup"):
    return event(agent, "session_started", source=source, size=9000)


@pytest.fixture
def neighbour(world, monkeypatch):
    """An identity whose turn comes before the test's own. The run's others are left out of the service's rounds."""
    name, unscoped = f"0-{world.identity}", Database.unscoped

    def listing(database, query, /, **parameters):
        rows = unscoped(database, query, **parameters)
        if query == "heads":
            return [row for row in rows if row[0] in (name, world.identity)]
        return [name, world.identity] if query == "identities" else rows

    monkeypatch.setattr(Database, "unscoped", listing)
    return name


@pytest.fixture
def failing(monkeypatch):
    """The identities whose queries fail, each with its error."""
    errors, stream = {}, Graph.stream

    def faulty(graph, name, /, **parameters):
        if graph.identity in errors:
            raise errors[graph.identity]
        return stream(graph, name, **parameters)

    monkeypatch.setattr(Graph, "stream", faulty)
    return errors


@pytest.fixture
def ask(world):
    """Asks the service itself, which lands the spool first."""
    supervisor = Supervisor(world.engine.home, world.engine.settings.model_copy(update={"neo4j_uri": "unused"}))
    supervisor._engine, supervisor.upkeep = world.engine, Upkeep(world.engine)
    with Service(supervisor) as service:
        yield lambda *parts, **arguments: service.answer(message(*parts, **arguments))


def message(identity, operation, /, **arguments):
    caller = {"identity": identity, "session": "one", "operator": operation == "erase"}
    return {"operation": operation, "arguments": arguments, "caller": caller, "key": uuid.uuid4().hex}


def test_a_handoff_that_fails_costs_neither_the_briefing_nor_the_next_handoff_and_is_made_later(world, ada):
    ada.remember("The walrus is grey.")
    for name in ("damaged", "sound"):
        event(world.agent(session=name), "prompted", text=f"Rewrite the {name} importer today")
        event(world.agent(session=name), "tool_used", line="Edit importer.py", files=["importer.py"])
    activity = "MATCH (a:Activity {identity: $identity, session: 'damaged'}) "
    world.cypher(activity + "REMOVE a.files")
    briefing = start(ada)
    assert ("walrus" in briefing, "sound importer" in briefing, "damaged importer" in briefing) == (True, True, False)
    assert "walrus" in start(world.agent(session="damaged"), "compact")
    world.cypher(activity + "SET a.files = []")
    assert "damaged importer" in start(ada)


@pytest.mark.parametrize("error", [RuntimeError("a fault"), OUTAGE], ids=["fault", "outage"])
def test_one_identitys_failure_stops_no_chore_of_another(world, neighbour, failing, error):
    engine, home = world.engine, str(world.engine.home.path)
    for identity in (neighbour, world.identity):
        agent = world.agent(identity=identity)
        agent.read(agent.remember("The walrus is grey.", tier="mid").id)
        event(agent, "prompted", text="Rewrite the whole importer today")
        event(agent, "tool_used", line="Edit importer.py", files=["importer.py"])
        files.add_to_spool(home, message(identity, "remember", content="Spooled."))
    failing[neighbour] = error
    world.wait(7)
    Upkeep(engine).run(last=True)
    stored = world.cypher("MATCH (m:Memory {identity: $identity}) RETURN m.content ORDER BY m.content")
    assert stored == ["Rewrite the whole importer today", "Spooled.", "The walrus is grey."]
    assert world.cypher("MATCH (u:Usage {identity: $identity}) RETURN u.count") == [1]
    assert "walrus" in str(cached_briefings.every(home, world.identity))


def test_one_identitys_failure_stops_neither_the_curating_nor_the_embedding_of_another(world, neighbour, failing):
    embedder, world.engine.embedder = world.engine.embedder, Embedder("off")
    for identity in (neighbour, world.identity):
        world.agent(identity=identity).remember("The walrus is grey.", tier="short")
    failing[neighbour], world.engine.embedder = RuntimeError("a fault"), embedder
    world.configure(backup_hours=0, dreams=False)
    world.wait(7)
    with suppress(RuntimeError):
        embed_pending(world.engine.database, world.engine.embedder)
    back_up_and_curate(world.engine)
    found = world.cypher("MATCH (m {identity: $identity})<--(c:Chunk) RETURN [m.status, c.embedding IS NOT NULL]")
    assert found == [["archived", True]]


def test_one_identitys_failure_does_not_cost_another_its_scheduled_backup(world, neighbour, failing, caplog):
    for identity in (neighbour, world.identity):
        world.agent(identity=identity).remember("The walrus is grey.")
    failing[neighbour] = RuntimeError("a fault")
    world.configure(curate_minutes=0)
    world.wait(25)
    back_up_and_curate(world.engine)
    assert [list(entry.heads) for entry in folder.listed_backups(world.engine.home)] == [[world.identity]]
    assert f"{neighbour} is not in the backup" in caplog.text


def test_anothers_use_counts_do_not_fail_a_curators_run(world, ada, neighbour, failing):
    other = world.agent(identity=neighbour)
    other.read(other.remember("The walrus is grey.", tier="mid").id)
    ada.remember("The heron is pink.")
    failing[neighbour] = OUTAGE
    assert ada.curate().examined == 1


def test_anothers_spool_fails_no_call_and_lands_in_order_when_it_can(world, neighbour, failing, ask):
    for identity in (neighbour, world.identity):
        for text in ("First.", "Second."):
            files.add_to_spool(str(world.engine.home.path), message(identity, "send", text=text))
    failing[neighbour] = OUTAGE
    assert [e["text"] for e in ask(world.identity, "inbox")["events"]] == ["First.", "Second."]
    with refused("SERVICE_UNAVAILABLE", "still waiting"):
        ask(neighbour, "erase", id="abcdef12")
    failing.clear()
    assert [e["text"] for e in ask(neighbour, "inbox")["events"]] == ["First.", "Second."]


def test_a_recall_or_a_briefing_passes_waiting_tool_events_but_nothing_else(world, ask):
    home, identity = str(world.engine.home.path), world.identity
    files.add_to_spool(home, message(identity, "tool_used", sent_at=1.0, line="Edit importer.py"))
    ask(identity, "briefing")
    ask(identity, "recall", query="walrus")
    assert len(files.spooled(home)) == 1
    files.add_to_spool(home, message(identity, "remember", content="The walrus is grey."))
    assert [result["text"] for result in ask(identity, "recall", query="walrus")["results"]] == ["The walrus is grey."]
    assert world.cypher("MATCH (a:Activity {identity: $identity}) RETURN a.line") == ["Edit importer.py"]


def test_a_cache_that_cannot_be_written_fails_no_write_and_keeps_nothing_retired(world, ada, neighbour, monkeypatch):
    wrong = ada.remember("The heron is pink.").id
    Upkeep(world.engine).run(last=True)

    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(cached_briefings, "write_private", full)
    ada.forget(wrong)
    assert (texts(ada.recall("heron")), cached_briefings.every(str(world.engine.home.path), world.identity)) == ([], [])


def test_old_sessions_are_removed_and_give_their_quota_back(world, ada, neighbour):
    ada.remember("The walrus is grey.")
    for name in ("old", "reads its inbox", "last briefed"):
        start(world.agent(session=name))
    before = Grants(world.engine.database, world.engine.ledger).stored_size(world.identity)
    world.wait(29 * 24)
    world.agent(session="reads its inbox").inbox()
    world.wait(2 * 24)
    Upkeep(world.engine).run(last=True)
    left = world.cypher("MATCH (s:Session {identity: $identity}) RETURN s.id ORDER BY s.id")
    assert left == ["last briefed", "reads its inbox"]
    assert Grants(world.engine.database, world.engine.ledger).stored_size(world.identity) < before
    assert ada.verify().ok
