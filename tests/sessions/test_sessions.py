import time

from substrate.service.jobs import Upkeep
from tests.support import CALIBRATION, refused, texts


def event(agent, operation, **arguments):
    return agent._ask(operation, {"sent_at": time.time(), "answered": True} | arguments).get("text")


def test_nothing_handled_is_replayed_and_nothing_unhandled_is_lost(world, operator):
    one, two = world.agent(session="one"), world.agent(session="two")
    assert (one.inbox().cursor, two.inbox().events) == (0, [])
    for text in ("first", "second"):
        operator.send(text)
    assert [e.text for e in one.inbox().events] == [e.text for e in one.inbox().events] == ["first", "second"]
    one.inbox(ack=1)
    for later in (world.agent(session="one"), world.agent(session="after a crash")):
        assert [e.text for e in later.inbox(ack=0).events] == ["second"]
    assert len(two.inbox().events) == 2
    with refused("INVALID_ARGUMENT", "past the last event"):
        one.inbox(ack=3)
    assert (one.inbox(ack=2).events, one.inbox(ack=1).cursor) == ([], 2)
    assert one.verify().ok


def test_an_unacknowledged_event_is_announced_again_after_compaction(ada, operator):
    operator.send("Freeze deploys.")
    assert ["Freeze" in (event(ada, "prompted", text="go") or "") for _ in range(2)] == [True, False]
    event(ada, "session_started", source="compact", size=9000)
    assert "Freeze" in event(ada, "prompted", text="go")


def test_the_question_comes_after_a_long_stretch_with_nothing_stored_and_not_again_at_once(world, ada):
    def work():
        for n in range(3):
            event(ada, "tool_used", line=f"Edit {n}.py")
        return bool(event(ada, "turn_ended", reply="Done."))

    asked = [work()]
    for stores in (False, True):
        world.wait(1)
        if stores:
            ada.remember("Something.")
        asked += [work(), work()]
    world.wait(1)
    world.engine.settings = world.engine.settings.model_copy(update={"nudge_minutes": 0})
    assert [*asked, work()] == [False, True, False, False, False, False]


def test_what_the_agent_wrote_in_its_checkpoint_survives_the_automatic_one(ada):
    event(ada, "prompted", text="Please rewrite the whole importer")
    own = ada.checkpoint("Stream the importer", decisions=["No temp files"], texture="brisk", snippets=["ship it"]).id
    event(ada, "before_compaction")
    assert ada.read(own).status == "active"
    event(ada, "tool_used", line="Edit a.py", files=["a.py"])
    event(ada, "session_ended")
    handoff = ada.read(ada.read(own).successor)
    kept = [
        handoff.content,
        *(handoff.details[name] for name in ("decisions", "texture", "snippets", "files", "final")),
    ]
    assert kept == [
        "Stream the importer",
        ["No temp files"],
        "brisk",
        ["ship it"],
        ["a.py"],
        True,
    ]


def test_a_start_waits_for_few_handoffs_however_many_sessions_never_ended(world):
    for n, project in enumerate(["shop", *["blog"] * 11]):
        event(world.agent(session=f"s{n}", project=project), "tool_used", line=f"Edit f{n}.py", files=[f"f{n}.py"])
    world.wait(7)
    newcomer = world.agent(session="new", project="shop")

    def handoffs():
        return len(newcomer.recall(kind="checkpoint", project="*", limit=20).results)

    assert "f0.py" in event(newcomer, "session_started", source="startup", size=9000)
    assert handoffs() == 8
    Upkeep(world.engine)._tidy(world.identity)
    assert handoffs() == 12


def test_projects_are_renamed_and_merged_and_their_rules_follow(world, operator):
    world.agent(project="api").remember("api note")
    world.agent(project="backend").remember("backend note")
    operator.add_rule("refuse", project="api", pattern="forbidden")
    with refused("INVALID_ARGUMENT", "taken"):
        operator.rename_project("api", "backend")
    operator.merge_projects("api", "backend")
    operator.rename_project("backend", "server")
    assert [(p.name, p.memories) for p in operator.projects().projects] == [("server", 2)]
    assert world.agent(project="api").briefing().startswith("# Identity Substrate briefing: server")
    assert operator.recall("note", project="sever").note.startswith("No project has that name")
    for name in ("api", "backend", "server"):
        assert sorted(texts(world.agent(project=name).recall("note"))) == ["api note", "backend note"]
        with refused("RULE_REFUSED"):
            world.agent(project=name).remember("A forbidden word.")
    assert operator.verify().ok


def test_sessions_that_only_talked_do_not_push_out_unfinished_work(world, ada):
    ada.checkpoint("Stream the importer", unresolved=["Resuming"], final=True)
    for n in range(6):
        chat = world.agent()
        event(chat, "prompted", text=f"what is question number {n}?")
        event(chat, "session_ended")
    briefing = world.agent().briefing()
    assert [word in briefing for word in ("Resuming", "question number", "Left out")] == [True, False, False]


def test_the_line_for_the_user_reads_as_a_sentence(world, ada, operator):
    def line():
        started = {"sent_at": time.time(), "answered": True, "source": "startup", "size": 9000}
        return world.agent()._ask("session_started", started)["notice"].split(";")[0].rstrip(".")

    lines = [line()]
    for text in ("The walrus is grey.", "Deploys happen on Fridays."):
        ada.remember(text)
        lines.append(line())
    ada.calibrate("Bisect first.", **CALIBRATION)
    operator.add_rule("refuse", pattern="forbidden")
    assert [*lines, line()] == [
        "Substrate: nothing is stored yet",
        "Substrate: loaded 1 memory",
        "Substrate: loaded 2 memories",
        "Substrate: loaded 1 rule, 1 calibration and 2 other memories",
    ]
