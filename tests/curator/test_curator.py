import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from substrate.curator import curate as curating
from substrate.curator.run import Lease, Run
from substrate.home.folder import Home
from substrate.language.models import Judge
from substrate.service.jobs import curate_if_due
from tests.support import CALIBRATION, chat_file, ids, refused, texts

SAID, SAID_AGAIN = "The deploy script lives in the tools folder.", "The deploy script is located in the tools folder."
SHARED, NOT_SHARED = "The cache is shared between workers.", "The cache is not shared between workers."
THEME = [
    "The checkout tests fail when the database is shared between suites.",
    "The search tests fail when suites share one database.",
    "Parallel test suites overwrite each other's database fixtures.",
    "Giving each test suite its own database made the flaky tests pass.",
]


def acts(report):
    return [(step.act, step.outcome) for step in report.steps]


def agenda(agent):
    return [item.kind for item in agent.review().agenda]


def test_a_run_merges_repeats_links_conflicts_and_a_second_changes_nothing(world, ada, operator):
    first, second = ada.remember(SAID, tags=["ops"]).id, world.agent("bob").remember(SAID_AGAIN).id
    yes, no = ada.remember(SHARED).id, ada.remember(NOT_SHARED).id
    before = ada.verify().events
    assert acts(ada.curate(dry_run=True)) == [("merge", "planned"), ("conflict", "planned")]
    assert ada.verify().events == before

    report = ada.curate()
    assert acts(report) == [("merge", "done"), ("conflict", "done")]
    merged = ada.read(report.steps[0].made[0])
    assert (merged.content, merged.origin, merged.tags) == (SAID_AGAIN, "curator", ["ops"])
    assert merged.agents == ["ada", "bob", "curator"]
    assert [ada.read(i).status for i in (first, second, yes, no)] == ["superseded"] * 2 + ["active"] * 2
    assert ids(ada.recall("lives"))[0] == merged.id
    linked = {r.id: [(link.relation, link.id) for link in r.links] for r in ada.recall("cache").results[:2]}
    assert linked == {yes: [("contradicts", no)], no: [("contradicts", yes)]}
    assert agenda(ada) == ["conflict"]
    assert ada.log().events[0].agent == "curator"

    after = ada.verify()
    assert (ada.curate().steps, ada.curate().examined, ada.verify()) == ([], 0, after)
    assert after.ok
    assert acts(ada.runs().runs[0]) == acts(report)

    assert acts(operator.undo_run(report.run)) == [("conflict", "undone"), ("merge", "undone")]
    assert {*ids(ada.recall())} == {first, second, yes, no}
    assert (agenda(ada), ada.curate().steps, operator.undo_run(report.run).steps) == ([], [], [])
    revised = ada.revise(first, "The deploy script lives in bin.", "supersede").id
    assert ada.read(first).successor == revised
    assert ada.verify().ok


def test_what_is_never_merged(world, ada, operator, tmp_path):
    def twice(write):
        for name in ("ada", "bob"):
            write(world.agent(name), name)

    operator.set_tattoo("one", "I check before I claim.")
    operator.set_tattoo("two", "I check before I claim.")
    twice(lambda agent, name: agent.remember("The queue is drained nightly.", project=name))
    twice(lambda agent, name: agent.remember("Logs rotate weekly.", kind="fact" if name == "ada" else "decision"))
    twice(lambda agent, name: agent.remember("It runs as root.", title=f"The {name} worker"))
    twice(lambda agent, name: agent.checkpoint("Fix the build"))
    twice(lambda agent, name: agent.mistake("guessed", what_happened="A guess.", signal="Doubt.", correction="Ask."))
    twice(lambda agent, name: world.operator().remember("Likes short answers.", kind="preference"))
    twice(lambda agent, name: (agent.remember("We deployed today."), world.wait(24)))
    ada.import_path(chat_file(tmp_path / "c.jsonl", [{"text": "See you there.", "ref": n} for n in "ab"]))
    assert [step for step in ada.curate().steps if step.act == "merge"] == []


def test_many_repeats_become_one_and_a_killed_run_is_finished_by_the_next(world, ada, monkeypatch):
    for _ in range(12):
        world.agent().remember(SAID)
    for _ in range(2):
        world.agent().remember(SHARED)
    monkeypatch.setattr(curating, "BUDGET", 5)
    monkeypatch.setattr(curating, "_TOGETHER", 5)
    step = Run.step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Run, "step", lambda *arguments: step(*arguments) / 0)
        ada.curate()
    assert ada.verify().ok
    ada.curate()
    assert sorted(texts(ada.recall())) == sorted([SAID, SHARED])
    assert ada.verify().ok


def test_an_undo_keeps_what_later_work_stands_on(world, ada, operator):
    for _ in range(2):
        world.agent().remember(SAID)
    report = ada.curate()
    revised = ada.revise(report.steps[0].made[0], "The deploy script lives in bin.", "supersede").id
    assert acts(operator.undo_run(report.run)) == [("merge", "kept")]
    assert ids(ada.recall()) == [revised]
    with refused("OPERATOR_ONLY"):
        ada.undo_run(report.run)
    with refused("NOT_FOUND"):
        operator.undo_run("abcdef12")


def test_the_operators_rules_bind_the_curator_and_no_agent_can_take_its_name(world, ada, operator):
    operator.add_rule("refuse", agent="curator", operations=["consolidate"])
    operator.add_rule("hold", agent="curator", operations=["forget"])
    for _ in range(2):
        world.agent().remember(SAID)
    brief = world.agent("Curator").remember("Lunch is late.", tier="short").id
    assert ada.read(brief).agent == "agent:Curator"
    world.wait(7)
    assert acts(ada.curate()) == [("expire", "held"), ("merge", "refused")]
    assert (len(ids(ada.recall())), ada.curate().steps, len(operator.waiting().waiting)) == (3, [], 1)


def test_with_a_broken_judge_nothing_is_guessed_and_the_work_waits(world, ada, judge, monkeypatch):
    ada.remember(SAID), ada.remember(SAID_AGAIN)
    world.engine.judge = Judge("broken")
    monkeypatch.setattr(world.engine.judge._model, "_command", ["/no/such/program"])
    report = ada.curate()
    assert (report.steps, report.notes[0][:12]) == ([], "JUDGE_FAILED")
    world.engine.judge = judge
    assert acts(ada.curate()) == [("merge", "done")]


def test_use_extends_a_life_five_uses_promote_and_the_expired_come_back(world, ada, operator):
    unused, used = (ada.remember(text, tier="short").id for text in ("Lunch is late.", "The printer jams."))
    mid, popular = (ada.remember(text, tier="mid").id for text in ("Sprint goal: search.", "The door code changed."))
    world.wait(5)
    ada.read(used), ada.read(mid)
    for _ in range(5):
        ada.recall("door code")
    world.wait(2)
    assert [(step.act, step.ids) for step in ada.curate().steps] == [("expire", [unused]), ("promote", [popular])]
    operator.unforget(unused)
    world.wait(5)
    assert [step.ids for step in ada.curate().steps] == [[used]]
    world.wait(7 * 24)
    report = ada.curate()
    assert ids(ada.recall()) == [popular]
    operator.undo_run(report.run)
    assert {*ids(ada.recall())} == {popular, mid, unused}
    assert ada.curate().steps == []


def test_it_runs_when_due_and_dreams_once_a_night(world, ada):
    belief = ada.remember("Monorepos make refactoring cheaper.", kind="stance").id
    ada.remember("The office plants need water on Mondays.")
    for text in (
        "Priya Nair tunes Redis.",
        "Checkout V2 stalls on Redis.",
        "Priya Nair is away.",
        "Checkout V2 is late.",
    ):
        ada.remember(text)
    assert curate_if_due(world.engine, world.identity) is None
    world.wait(72)
    pair, challenge = curate_if_due(world.engine, world.identity).steps
    assert (pair.act, len(pair.ids), challenge.ids) == ("dream", 2, [belief])
    assert curate_if_due(world.engine, world.identity) is None
    assert sorted(agenda(ada)) == ["challenge", "dream"]
    assert all(name in ada.read(pair.made[0]).content for name in ("Priya Nair", "Checkout V2", "with Redis"))
    assert [text[:19] for text in texts(ada.recall(kind="dream"))] == ["Dream, not evidence"] * 2
    (dream,) = pair.made
    for use in (
        lambda: ada.reflect([dream], "So it is."),
        lambda: ada.remember("So it is.", derived_from=[dream]),
        lambda: ada.link(belief, dream, "derived_from"),
        lambda: ada.link(dream, belief, "corrects"),
    ):
        with refused("NOT_EVIDENCE"):
            use()
    ada.forget(belief)
    ada.forget(pair.ids[0])
    assert agenda(ada) == []


def test_unrelated_notes_make_no_dream(ada):
    ada.remember("The office plants need water on Mondays.")
    ada.remember("Priya Nair tunes Redis.")
    assert ada.curate(dream=True).steps == []


def test_reach_out_is_off_by_default_and_sends_one_item_a_day(world, ada):
    for subject in ("cache", "lock file"):
        ada.remember(f"The {subject} is shared between workers.", importance=8, project=subject)
        ada.remember(f"The {subject} is not shared between workers.", project=subject)
    everywhere = world.agent(project="*")
    ada.curate()
    assert everywhere.inbox().events == []
    world.configure(reach_out=True)
    counts = []
    for hours in (0, 1, 24, 24):
        world.wait(hours)
        ada.curate()
        counts.append(len(everywhere.inbox().events))
    assert counts == [1, 1, 2, 2]


def test_a_lease_keeps_a_second_service_out(world, ada, tmp_path):
    ada.remember(SAID)
    with Lease(world.engine.database.scoped(world.identity), Home(tmp_path)), refused("STARTING"):
        ada.curate()
    assert ada.curate().examined == 1


def test_a_theme_stays_on_the_agenda_until_it_is_reflected_on(ada):
    notes = [ada.remember(text).id for text in THEME]
    ada.remember("The office plants need water on Mondays.")
    ada.curate()
    (item,) = ada.review().agenda
    assert (item.kind, {*item.ids}) == ("reflect", {*notes})
    ada.reflect(item.ids, "Suites need databases of their own.")
    assert agenda(ada) == []


WORDED = '{"content": "Test suites that share a database break each other, so each needs its own."}'


def completion(said, finish_reason="stop"):
    return 200, {"choices": [{"message": {"content": said}, "finish_reason": finish_reason}]}


@contextmanager
def endpoint(answer, seconds=0):
    """`answer` gives a request's status and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            time.sleep(seconds)
            if not seconds:
                self.send_response(status if self.path == "/v1/chat/completions" else 404)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@pytest.fixture
def themed(ada):
    for text in THEME:
        ada.remember(text)
    return ada


def refusing(*options):
    def answer(request):
        if unknown := [name for name in options if name in request]:
            return 400, {"error": {"message": f"Unsupported parameter: '{unknown[0]}'"}}
        return completion(WORDED)

    return answer


def thinking_unless_told(request):
    return completion(WORDED) if request.get("reasoning_effort") == "none" else completion("", "length")


LLM_SERVERS = {
    "a reasoning model of OpenAI's": refusing("max_tokens", "temperature"),
    "a strict older server": refusing("reasoning_effort", "max_completion_tokens"),
    "a thinking model under Ollama": thinking_unless_told,
    "one that thinks aloud": lambda _: completion(f"<think>It wants {{content}}.</think>{WORDED}"),
}


@pytest.mark.parametrize("server", LLM_SERVERS)
def test_an_llm_is_asked_in_a_way_that_its_server_takes(world, themed, server):
    with endpoint(LLM_SERVERS[server]) as url:
        world.configure(llm_url=url)
        assert acts(themed.curate()) == [("reflect", "done")]


def test_an_llms_refusal_is_quoted_with_its_own_remedy_and_without_the_key(world, themed):
    remedies = {400: "LLM_MODEL", 401: "LLM_KEY", 404: "LLM_MODEL", 429: "rate limit", 503: "next run"}
    for status, remedy in remedies.items():
        with endpoint(lambda _, status=status: (status, {"error": {"message": "Not with k-123."}})) as url:
            world.configure(llm_url=url, llm_key="k-123")
            (note,) = themed.curate().notes
        assert all(part in note for part in (f"HTTP {status}", "Not with [key].", remedy)), note
    with endpoint(lambda _: completion(WORDED)) as url:
        world.configure(llm_url=url, llm_key="k-123\n")
        (note,) = themed.curate().notes
    assert ("LLM_KEY" in note, "k-123" in note) == (True, False)


def test_what_one_llm_was_cut_off_on_is_put_to_the_next(world, themed):
    asked = []

    def answer(request):
        asked.append(request["model"])
        return completion(WORDED) if request["model"] == "brisk" else completion(None, "length")

    with endpoint(answer) as url:
        world.configure(llm_url=url, llm_model="brooding")
        assert "cut off" in themed.curate().notes[0]
        assert themed.curate().notes == []
        world.configure(llm_model="brisk")
        assert (acts(themed.curate()), asked) == ([("reflect", "done")], ["brooding", "brisk"])


def test_a_cluster_that_the_first_release_gave_up_on_is_put_to_the_llm(world, themed):
    themed.curate()
    assert world.cypher("MATCH (c:Cluster {identity: $identity}) SET c.tried = true RETURN c.kind") == ["reflect"]
    with endpoint(lambda _: completion(WORDED)) as url:
        world.configure(llm_url=url)
        assert acts(themed.curate()) == [("reflect", "done")]


@pytest.mark.parametrize(
    ("said", "seconds", "applied"),
    [
        (WORDED, 0, True),
        ('{"content": "Test suites that share a database broke 14 times, says Mira."}', 0, False),
        ('{"content": "Bananas are best eaten when they are ripe."}', 0, False),
        ("Sure! Here is", 0, False),
        (None, 1, False),
    ],
)
def test_an_llm_proposes_and_the_code_decides(world, ada, said, seconds, applied):
    for text in THEME:
        ada.remember(text)
    with endpoint(lambda _: completion(said), seconds) as url:
        world.configure(llm_url=url, llm_seconds=0.2 if seconds else 60)
        report = ada.curate()
    assert (acts(report), bool(report.notes)) == ([("reflect", "done")] * applied, not applied)
    assert agenda(ada) == ["reflect"] * (not applied)


def test_a_dry_run_foresees_a_conflict_with_what_it_would_merge(ada):
    for text in ("The pool size is 20.", "The pool size is 20", "The pool size is 50."):
        ada.remember(text)
    planned, done = ada.curate(dry_run=True), ada.curate()
    assert [step.act for step in planned.steps] == [step.act for step in done.steps] == ["merge", "conflict"]


def test_a_correction_reaches_all_that_was_built_on_it_and_why_shows_the_way_back(world, ada):
    root = ada.remember("PR 810 broke the build.", quote="it was 810").id
    middle = ada.remember("Parallel suites are at fault.", derived_from=[root]).id
    top = ada.reflect([middle, root], "Isolate the suites.").id
    ada.calibrate("Bisect first.", **CALIBRATION)
    ada.revise(root, "PR 812 broke the build.", "correct")
    assert [ada.read(i).status for i in (middle, top)] == ["suspect"] * 2
    assert ada.recall("isolate the suites").results[0].status == "suspect"
    assert ada.briefing().count("suspect]") == 2
    ada.review(middle, "keep")
    assert [item.id for item in ada.review().agenda] == [top]
    world.cypher("MATCH (m:Memory {identity: $identity, id: $id}) SET m.content = 'Edited.'", id=middle)
    tree = [(n.id, n.level, n.quote, n.verified, n.repeated) for n in ada.why(top).tree]
    assert tree == [
        (top, 0, None, True, None),
        (root, 1, "it was 810", True, None),
        (middle, 1, None, False, None),
        (root, 2, "it was 810", True, True),
    ]


def test_the_commands(shell):
    first = shell.json("remember", SAID)["id"]
    shell.json("remember", SAID)
    report = shell.json("curate")
    assert f"supersedes {first}" in shell.run("why", report["steps"][0]["made"][0]).stdout
    assert "1 merge" in shell.run("curate", "--runs").stdout
    assert "merge (undone)" in shell.run("curate", "--undo", report["run"][:8]).stdout
