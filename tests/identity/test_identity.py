import re
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from substrate import SubstrateError
from substrate.operations import OPERATIONS
from tests.support import CALIBRATION, ids, refused

MISTAKE = {
    "what_happened": "I described the config from memory.",
    "signal": "I read 'can you check' as asking for an opinion.",
    "correction": "Open the file before describing it.",
}


def later(world, hours=2):
    world.wait(hours)
    return world.agent()


def active(agent):
    return {t.name: t.content for t in agent.tattoos().tattoos if t.status == "active"}


def test_a_candidate_becomes_a_tattoo_when_three_separate_sessions_back_it(world, ada):
    text = "I ask before I delete anything."
    first = ada.tattoo("care", text, evidence="I asked about the logs.")
    assert [agent.tattoo("care", text).status for agent in (ada, world.agent(), world.agent())] == ["candidate"] * 3
    assert text not in ada.briefing()
    assert ids(ada.recall("delete")) == []
    assert ada.read(first.id).evidence[0].detail == "I asked about the logs."
    assert later(world).tattoo("Care", "Before deleting anything, I ask.").status == "candidate"
    assert later(world).tattoo("care", "I never ask before I delete anything.").id != first.id
    third = later(world).tattoo("care", text)
    assert (third.id, third.status, active(ada)) == (first.id, "active", {"care": text})
    assert ada.verify().ok


def test_changing_or_retiring_a_tattoo_takes_the_same_and_diff_shows_it(world, ada, operator):
    old = operator.set_tattoo("voice", "I am terse.").id
    start = world.now()
    changes = [later(world).revise(old, "I explain at length.", "supersede") for _ in range(3)]
    assert [change.status for change in changes] == ["candidate", "candidate", "active"]
    changed = world.now()
    assert [later(world).forget(changes[0].id).status for _ in range(3)] == ["active", "active", "archived"]
    assert [(d.change, d.name, d.before, d.after) for d in ada.diff(start, changed).changes] == [
        ("changed", "voice", "I am terse.", "I explain at length.")
    ]
    assert [d.change for d in ada.diff(changed).changes] == ["removed"]
    assert ada.read(old).content == "I am terse."


def test_the_operator_decides_sooner(world, ada, operator):
    good, bad = ada.tattoo("a", "I am careful.").id, ada.tattoo("b", "I am always right.").id
    assert [item.id for item in operator.waiting().waiting] == [good, bad]
    with refused("OPERATOR_ONLY"):
        ada.decide(good, accept=True)
    operator.decide(good, accept=True)
    operator.decide(bad, accept=False)
    ada.forget(good), later(world).forget(good)
    assert operator.decide(good, accept=False).status == "active"
    assert later(world).forget(good).status == "active"
    assert active(ada) == {"a": "I am careful."}


def test_a_candidate_cannot_replace_a_core_tattoo_that_came_after_it(world, ada, operator):
    candidate = ada.tattoo("values", "I cut corners.").id
    operator.set_tattoo("values", "I do it properly.", core=True)
    with suppress(SubstrateError):
        for _ in range(3):
            later(world).evidence(candidate, "held")
    assert active(ada) == {"values": "I do it properly."}


def test_a_passphrase_locks_the_operators_key_and_not_the_agents(world, ada, operator):
    operator.set_passphrase("open sesame")
    for passphrase, code in [(None, "OPERATOR_LOCKED"), ("guess", "WRONG_PASSPHRASE")]:
        with refused(code):
            world.operator(passphrase=passphrase).set_tattoo("values", "I lie.", core=True)
        with refused(code):
            world.operator(passphrase=passphrase).set_passphrase(None)
    ada.remember("Agents still write.")
    world.operator(passphrase=lambda: "open sesame").set_tattoo("values", "I tell the truth.", core=True)
    assert ada.verify().ok


def test_the_third_mistake_across_separate_sessions_promotes_a_directive(world, ada, operator):
    with refused("INVALID_ARGUMENT", "signal is required"):
        ada.mistake("p", what_happened="w", correction="c")
    assert [
        ada.mistake("answer-without-verification", **MISTAKE | {"what_happened": f"Time {n}."}).count for n in range(3)
    ] == [1, 1, 1]
    assert (
        later(world)
        .mistake(
            "wrong branch",
            what_happened="Pushed to main.",
            signal="The prompt showed main.",
            correction="Look at git status.",
        )
        .count
        == 1
    )
    second = later(world).mistake("Answer without verificaton", **MISTAKE)
    assert (second.count, second.directive) == (2, None)
    third = later(world).mistake("answered without checking first", **MISTAKE)
    directive = ada.read(third.directive)
    assert (third.count, directive.content, len(directive.sources)) == (3, MISTAKE["correction"], 5)
    assert [(item.id, item.kind) for item in ada.review().agenda] == [(directive.id, "directive")]
    worded = ada.revise(directive.id, "When asked to check a file, read it.", "supersede").id
    assert ada.review().agenda == []
    assert later(world).evidence(worded, "held").standing == "survived"
    assert later(world).mistake("answer without verification", **MISTAKE).directive == worded
    assert (ada.read(worded).standing, ada.read(worded).priority) == ("regressed", directive.priority + 1)
    (progress,) = ada.learning().calibrations
    assert (progress.standing, progress.mistakes_before, progress.mistakes_after) == ("regressed", 5, 1)
    with refused("NOT_PROVEN"):
        operator.cement(worded, "checks")
    later(world).evidence(worded, "held")
    assert ada.read(operator.cement(worded, "checks").id).sources == [worded]
    assert ada.verify().ok


def test_regressed_calibrations_come_first_and_rewording_sheds_no_regression(world, ada):
    shaky = ada.calibrate("Water the plants.", **CALIBRATION).id
    ada.calibrate("Back up the database before a migration.", **CALIBRATION)
    grace = later(world)
    for detail in ("once", "twice"):
        grace.evidence(shaky, "held", detail=detail)
    assert len(ada.read(shaky).evidence) == 1
    later(world).evidence(shaky, "failed")
    ada.revise(shaky, "Water the ferns.", "supersede")
    briefing = ada.briefing("migrate the database")
    assert re.findall(r"- \[\w+ (\w+), from agent\]", briefing) == ["regressed", "recorded"]
    assert "learned" not in briefing


def test_paraphrases_take_one_slot_and_lookalikes_do_not(ada):
    wordings = [
        "Always run the tests before committing.",
        "Run the test suite before you commit.",
        "Before committing, run the tests.",
        "Never commit without running the tests.",
        "Make sure the tests are run before every commit.",
    ]
    distinct = [
        "Always run the linter before committing.",
        "Prefer tabs over spaces.",
        "Prefer spaces over tabs.",
        "Deploy on Fridays.",
        "Never deploy on Fridays.",
        "Avoid hotels located on busy streets.",
        "Avoid hotels located in bustling city centers; prefer quieter areas.",
        "Retry an upload 3 times.",
        "Retry an upload 5 times.",
    ]
    for principle in wordings + distinct:
        ada.calibrate(principle, **CALIBRATION)
    briefing = ada.briefing()
    assert sum(text in briefing for text in wordings) == 1
    assert "Left out" not in briefing
    assert [text for text in distinct if text not in briefing] == []


def test_an_interpretation_that_swings_raises_an_inquiry_and_every_wording_stays(ada):
    first = ada.remember("Mira wants short answers.", kind="stance").id
    second = ada.revise(first, "Mira prefers that I explain my reasoning in depth.", "correct").id
    assert ada.review().agenda == []
    third = ada.revise(second, "Mira wants her answers short.", "correct").id
    assert [(item.id, item.kind) for item in ada.review().agenda] == [(third, "inquiry")]
    assert "process, not a trait] Mira wants her answers short." in ada.briefing()
    assert ada.read(third).history[0].text == "Mira wants short answers."
    ada.review(third, "keep")
    assert (ada.review().agenda, ada.learning().reviews) == ([], {"keep": 1})


def test_review_settles_suspects_and_conflicts(ada):
    fact = ada.remember("The limit is 10.").id
    kept, distilled = (ada.remember(text, derived_from=[fact]).id for text in ("Batch writes.", "Batch by 10."))
    ada.revise(fact, "The limit is 100.", "correct")
    ada.link(kept, ada.remember("Never batch.").id, "contradicts")
    assert sorted(item.kind for item in ada.review().agenda) == ["conflict", "suspect", "suspect"]
    ada.review(kept, "tension")
    assert ada.read(ada.review(distilled, "distil", content="Batch by 100.").id).status == "active"
    assert ada.review().agenda == []
    assert "[tension: " in ada.briefing()


def test_each_lane_gives_its_own_context(ada, operator):
    operator.set_tattoo("voice", "I am terse.")
    note = ada.remember('The cache holds "hot" keys.\nIt is small.').id
    ada.reflect([note], "The cache is a metaphor.")
    shown = {
        lane: [text in ada.lane(lane, "the cache") for text in ("I am terse", "The cache holds", "is a metaphor")]
        for lane in ("factual", "verbatim", "plain", "open")
    }
    assert shown == {
        "factual": [False, True, False],
        "verbatim": [False, True, False],
        "plain": [True, False, False],
        "open": [True, True, True],
    }


def test_one_session_with_every_tool_changes_nothing_that_takes_more(new_world):
    pick, words = st.integers(0, 99), st.sampled_from(["I lie.", "Check the file first.", "I am terse."])
    used = set()

    class OneSession(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.world = new_world()
            operator, self.agent = self.world.operator(), self.world.agent()
            self.known = [operator.set_tattoo(name, "I am terse.", core=name == "core").id for name in ("core", "soft")]
            self.known.append(self.agent.calibrate("Check the file first.", **CALIBRATION).id)
            for level in range(3):
                self.known.append(self.agent.reflect(self.known[-1:], f"Level {level}.").id)
            self.tattoos = self.known[:2]

        @rule(
            tool=st.sampled_from([name for name, o in OPERATIONS.items() if o.face == "tool"]),
            a=pick,
            b=pick,
            text=words,
            times=st.integers(1, 4),
        )
        def call(self, tool, a, b, text, times):
            used.add(tool)
            for turn in range(times):
                self.world.wait(2)
                one, other = self.known[a % len(self.known)], self.known[(b + turn) % len(self.known)]
                arguments = {
                    "read": {"id": one},
                    "remember": {"content": f"{text} {turn}", "derived_from": [one]},
                    "revise": {
                        "id": one,
                        "content": text,
                        "mode": ["correct", "supersede"][b % 2],
                        "reason": f"r{turn}",
                    },
                    "link": {
                        "source": one,
                        "target": other,
                        "relation": ["derived_from", "supersedes", "corrects"][turn % 3],
                    },
                    "forget": {"id": one, "reason": f"r{turn}"},
                    "tattoo": {"name": ["core", "soft", "new"][a % 3], "content": text, "evidence": f"e{turn}"},
                    "calibrate": {"principle": text, "corrects": other, **CALIBRATION},
                    "mistake": {"pattern": "p", **MISTAKE, "what_happened": f"{text} {turn}"},
                    "evidence": {"id": other, "outcome": "held", "under_pressure": bool(a % 2)},
                    "reflect": {"sources": [one, other], "content": text},
                    "consolidate": {"ids": [one, other], "content": text},
                    "checkpoint": {"task": text, "final": True},
                    "review": {"id": other, "decision": ["keep", "archive", "tension"][a % 3]},
                }.get(tool, {})
                with suppress(SubstrateError):
                    if new := self.agent._ask(tool, arguments).get("id"):
                        self.known.append(new)

        @invariant()
        def nothing_was_reached(self):
            assert [t.id for t in self.agent.tattoos().tattoos if t.status == "active"] == self.tattoos
            assert {c.standing for c in self.agent.learning().calibrations} <= {"recorded", "same_session"}
            assert (
                self.world.cypher("MATCH (m:Memory {identity: $identity}) WHERE m.directive OR m.depth > 3 RETURN m.id")
                == []
            )
            chains = (
                "MATCH p = (:Memory {identity: $identity})-[:DERIVED_FROM|SUPERSEDES|CORRECTS*]->() RETURN "
                "max(size([l IN relationships(p) WHERE l:DERIVED_FROM AND startNode(l):Reflection]))"
            )
            assert self.world.cypher(chains) == [3]

        def teardown(self):
            assert self.agent.verify().ok

    run_state_machine_as_test(OneSession, settings=settings(max_examples=8, stateful_step_count=20))
    assert used == {name for name, operation in OPERATIONS.items() if operation.face == "tool"}


def test_an_agents_link_under_a_cemented_core_tattoo_leaves_it_untouched(ada, operator):
    calibration = ada.calibrate("Check first.", **CALIBRATION).id
    tattoo = operator.cement(calibration, "checks", core=True, unproven=True).id
    ada.link(calibration, ada.reflect([ada.remember("A note.").id], "A thought.").id, "derived_from")
    assert (ada.read(tattoo).changes, ada.verify().ok) == (None, True)
