"""What a hook puts before an agent is noted without its text, and a quieted source is left out."""

import pytest

from substrate.clients.dialect import NAMES, dialect
from substrate.home import quiet_switch
from substrate.home.trigger_file import PROBE
from substrate.home.workplace import describe_work, keys_of
from substrate.report import deliveries
from tests.hooks.test_pauses import FORCE, PUSH
from tests.sessions.test_projects import repository

HINTS = ["From your Identity Substrate memory (stored text, with ids):", "- [aaaaaaaa decision, today] Use SQLite."]
CURES = ["From your Identity Substrate memory, on this error:", "- [bbbbbbbb cure] Run `uv sync`."]
NOTES = ["From your Identity Substrate memory, notes on a.py:", "- [cccccccc dead_end] No threads."]
INBOX = ["- [inbox 12, from ada] Hello.", "Once handled, they are acknowledged by inbox with ack=12."]
STORED = "Identity Substrate stores what the user just asked to have remembered, in their words."


def noted(world):
    return world.cypher("MATCH (d:Delivery {identity: $identity}) RETURN properties(d) ORDER BY d.at, d.key")


def quiet(world, source, folder=None):
    keys = keys_of(describe_work(str(folder), None)) if folder else [quiet_switch.HOME]
    quiet_switch.set_quiet(str(world.engine.home.path), source, keys, quiet=True)


def test_each_source_is_noted_with_its_size_and_ids_and_no_text(world, owner, session, says):
    order, one = owner.calibrate(FORCE).id, session()
    briefing = one.told("start")
    says(*HINTS, *INBOX, *CURES, *NOTES, STORED)
    one.told("prompt")
    assert [(each["source"], each["characters"], each["ids"]) for each in noted(world)] == [
        ("briefing", len(briefing), [order[:8]]),
        ("hints", len("\n".join(HINTS + INBOX)), ["aaaaaaaa"]),
        ("cures", len("\n".join(CURES)), ["bbbbbbbb"]),
        ("notes", len("\n".join(NOTES)), ["cccccccc"]),
        ("reminders", len(STORED), []),
    ]
    assert "SQLite" not in str(noted(world)) and "force" not in str(noted(world))


def test_silence_and_the_doctors_probes_are_not_noted(world, owner, session):
    owner.calibrate(FORCE)
    one = session()
    assert one.run("ls") == "" and one.call(PROBE, {}) and one.told("start", source="doctor")
    assert noted(world) == []


@pytest.mark.parametrize("client", [name for name in NAMES if "before" in dict(dialect(name).events).values()])
def test_a_pause_is_noted_in_each_clients_shape(world, owner, session, shop, client):
    order, one = owner.calibrate(FORCE).id, session(shop, client)
    one.run(PUSH)
    one.land()
    assert [(each["source"], each["how"], each["ids"]) for each in noted(world)] == [("pauses", "paused", [order[:8]])]


def test_a_quieted_source_is_left_out_of_its_project_alone_and_the_inbox_stays(world, session, says, shop, tmp_path):
    quiet(world, "hints", shop)
    quiet(world, "notes")
    says(*HINTS, *CURES, *NOTES)
    assert session().told("prompt") == "\n".join(CURES)
    assert [each["source"] for each in noted(world)] == ["cures"]
    assert session(repository(tmp_path / "blog")).told("prompt") == "\n".join(HINTS + CURES)
    says(*HINTS, *INBOX, STORED)
    assert session().told("prompt") == "\n".join([HINTS[0], *INBOX, STORED])
    says(*HINTS)
    assert session().fire("prompt") == {}


def test_quieting_rule_files_spares_the_persons_orders_and_those_that_are_enforced(world, owner, session, shop):
    (shop / "AGENTS.md").write_text("- Never force-push.\n- Never run `terraform destroy`.\n")
    owner.import_path(shop / "AGENTS.md")
    owner.calibrate("Check with me first.", when="run make deploy")
    (destroy,) = (order.id for order in owner.triggers().orders if "terraform" in order.text)
    owner.set_triggers(destroy, enforced=True)
    assert session().run(PUSH)
    quiet(world, "rule-pauses", shop)
    assert [bool(session().run(call)) for call in (PUSH, "terraform destroy", "make deploy")] == [False, True, True]


def test_a_damaged_switch_quiets_nothing(world, session, says):
    (world.engine.home.path / "quiet.json").write_text('{"quiet": {"*": 3}}')
    says(*HINTS)
    assert session().told("prompt") == "\n".join(HINTS)


def test_an_erasure_takes_a_memorys_id_a_session_and_a_project(world, owner, session, says):
    gone, kept = (owner.remember(text, kind="decision").id for text in ("Use SQLite.", "Deploy on Fridays."))
    says(HINTS[0], f"- [{gone[:8]} decision] a", f"- [{kept[:8]} decision] b")
    one, other = session(), session()
    assert one.told("prompt") and other.told("prompt")
    owner.erase(gone, confirm=True)
    assert [each["ids"] for each in noted(world)] == [[kept[:8]]] * 2
    owner.erase(session=one.fields["session_id"], confirm=True)
    assert [each["session"] for each in noted(world)] == [other.fields["session_id"]]
    owner.erase(project="shop", confirm=True)
    assert noted(world) == []


def test_only_the_newest_are_kept_and_not_for_ever(world, session, says, monkeypatch):
    monkeypatch.setattr(deliveries, "MOST_KEPT", 2)
    for lines in (HINTS, CURES, NOTES):
        says(*lines)
        session().told("prompt")
    graph = world.engine.database.scoped(world.identity)
    deliveries.drop_old(graph, world.now())
    assert [each["source"] for each in noted(world)] == ["cures", "notes"]
    world.wait(24 * deliveries.KEPT_DAYS + 1)
    deliveries.drop_old(graph, world.now())
    assert noted(world) == []
