"""Who answers, what it may spend, and what happens when it fails. The endpoint and the client are our own stand-ins."""

import http.server
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from substrate import operations
from substrate.answering.runner import Runner
from substrate.cli import doctor
from substrate.clients.dialect import dialect
from substrate.home import debrief_switch
from substrate.home.capture_switch import set_capture
from substrate.home.settings import Settings
from tests.debrief.test_sessions import ANSWER, COMPLAINT, LESSON, TURNS
from tests.import_samples import turn, uid
from tests.support import COMMAND, chat_file, eventually, texts, tool


@pytest.fixture
def endpoint():
    """It gives each of `answers` in turn, and then the recorded one. A number is a status, and None a hang."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            said = server.answers.pop(0) if server.answers else json.dumps(ANSWER)
            if said is None:
                server.released.wait()
                return
            body = json.dumps({"choices": [{"message": {"content": said}}], "usage": {"total_tokens": 700}}).encode()
            self.send_response(said if isinstance(said, int) else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.released = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def run(world, endpoint):
    def run(seconds=600, **options):
        runner = Runner(world.agent(), Settings(llm_url=endpoint.url, llm_seconds=seconds), "endpoint", **options)
        return len(list(runner.run())), runner.stopped_by

    return run


def test_each_session_costs_one_call_and_nothing_is_asked_while_nothing_happens(world, session, endpoint, run):
    session(*TURNS)
    assert (run(), run()) == ((1, None), (0, None))
    (request,) = endpoint.requests
    spent = world.agent().debrief_status().day
    assert (spent.calls, spent.tokens, "tools" in request) == (1, 700, False)
    assert spent.characters == sum(len(message["content"]) for message in request["messages"])


@pytest.mark.parametrize(
    ("said", "cause", "hours"),
    [(429, "USAGE_LIMIT", 0.5), (500, "HTTP 500", 0.1), (None, "did not answer in", 0.1), ("Sure!", "not a JSON", 0.1)],
)
def test_a_failure_backs_off_and_loses_no_task(world, session, endpoint, run, said, cause, hours):
    session(*TURNS)
    endpoint.answers = [said]
    done, why = run(seconds=0.5 if said is None else 600)
    assert (done, cause in why) == (0, True)
    world.wait(hours=hours / 2)
    assert ("tried again from" in run()[1], len(endpoint.requests)) == (True, 1)
    world.wait(hours=hours / 2)
    assert (run(), world.agent().debrief_status().failures) == ((1, None), [])


def test_doctor_names_a_failing_debrief_until_it_works_or_is_off(world, session, endpoint, run, monkeypatch):
    def said(mode):
        monkeypatch.setenv("SUBSTRATE_DEBRIEF", mode)
        return [check for check in doctor._store(world.engine.home) if check.name == "debrief"]

    monkeypatch.setattr(doctor, "Substrate", lambda **_: world.agent())
    session(*TURNS)
    endpoint.answers = [500]
    run()
    (check,) = said("endpoint")
    assert (check.ok, "HTTP 500" in check.detail, "`substrate debrief`" in check.remedy) == (False, True, True)
    assert said("off") == []
    assert (run(at_once=True), said("endpoint")) == ((1, None), [])


def test_a_task_that_only_gets_bad_answers_is_set_aside_and_holds_up_no_other(world, session, endpoint, run):
    session(("Explain how the cart rounds", "Once."))
    session(*TURNS)
    endpoint.answers = ["Sure!", "x" * 300_000, ""]
    assert [run(at_once=True)[0] for _ in range(5)] == [0, 0, 0, 1, 0]
    assert (world.agent().debrief_status().set_aside, "how the cart rounds" in world.agent().next_task().material) == (
        1,
        True,
    )


def test_the_calls_of_a_day_are_limited(world, session, run):
    world.configure(debrief_calls=1)
    session(*TURNS)
    session(*TURNS)
    done, why = run(at_once=True)
    assert (done, "SUBSTRATE_DEBRIEF_CALLS" in why) == (1, True)
    world.wait(hours=24)
    assert run() == (1, None)


def test_a_client_is_given_only_what_it_has_seen_under_that_provider(world, session, monkeypatch):
    session(("A question for Codex alone", "Yes."), client="codex")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
    session(("A question for a local model", "Yes."))
    elsewhere = debrief_switch.provider("claude-code")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    world.agent().calibrate("Mind the other project's database.", project="another")

    def offered(client, provider):
        asking = {"answerer": client, "provider": provider}
        return world.agent()._call(operations.NEXT_TASK, asking).task

    assert (offered("claude-code", debrief_switch.provider("claude-code")), offered("gemini", None)) == (None, None)
    assert "for a local model" in offered("claude-code", elsewhere).material


def test_a_codex_session_with_a_local_model_does_not_go_to_the_default_provider(world, chats, tmp_path, monkeypatch):
    rollout, chat = tmp_path / "rollout.jsonl", chats("codex")
    rollout.write_text(json.dumps({"type": "session_meta", "payload": {"model_provider": "ollama"}}) + "\n")
    chat.fire("prompt", prompt="A question for a local model", transcript_path=str(rollout))
    chat.end()
    for settings, is_offered in (("", False), ('model_provider = "ollama"', True)):
        monkeypatch.setattr("substrate.clients.codex.Codex.mcp_file", lambda *_: str(tmp_path / "config.toml"))
        (tmp_path / "config.toml").write_text(settings)
        asking = {
            "answerer": "codex",
            "provider": debrief_switch.provider("codex", dialect("codex").provider_in_settings()),
        }
        assert bool(world.agent()._call(operations.NEXT_TASK, asking).task) == is_offered


def test_a_group_of_the_curators_is_a_task_too(world, answer):
    agent = world.agent(project="shop")
    notes = [
        "The import of orders timed out on Monday as the orders table was locked.",
        "The export of orders timed out on Tuesday as the orders table was locked.",
        "The backup of orders timed out on Friday as the orders table was locked.",
        "The report on orders timed out on Sunday as the orders table was locked.",
    ]
    for note in notes:
        agent.remember(note)
    assert world.operator().curate().suggested
    (entry,) = answer(content="Locks on the orders table keep making its jobs time out.").entries
    assert (entry.outcome, agent.read(entry.id).kind, agent.next_task()) == ("stored", "reflection", None)


FAKE_CLAUDE = """#!{python}
import json, os, sys
open({log!r}, "a").write(json.dumps([os.environ.get("SUBSTRATE_IN_DEBRIEF"), sys.stdin.read()]) + "\\n")
print(json.dumps({{"type": "result", "subtype": "success", "is_error": False, "result": {answer!r}}}))
"""


def play(shell, repository, session="s1"):
    set_capture(str(shell.home.path), on=True, key=shell.api()._caller["project_key"])
    events = [
        ("UserPromptSubmit", {"prompt": COMPLAINT}),
        ("Stop", {"last_assistant_message": "Sorry."}),
        ("SessionEnd", {}),
    ]
    for name, fields in events:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(repository.path)} | fields
        shell.run("hook", "claude-code", stdin=json.dumps(event))


def test_the_end_of_a_session_has_its_own_client_asked_only_once_that_is_chosen(shell, repository, tmp_path):
    log, program = tmp_path / "calls", tmp_path / "bin" / "claude"
    program.parent.mkdir()
    program.write_text(
        FAKE_CLAUDE.format(python=sys.executable, log=str(log), answer=json.dumps({"lessons": [LESSON]}))
    )
    program.chmod(0o755)
    shell = shell.but(PATH=f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    play(shell, repository)
    assert (shell.json("debrief")["sessions"], log.exists()) == ({"claude-code": 1}, False)
    play(shell.but(SUBSTRATE_DEBRIEF="client"), repository, "s2")
    eventually(lambda: not shell.json("status")["debrief"]["sessions"])
    calls = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(mark, COMPLAINT in sent) for mark, sent in calls] == [("1", True)] * 2
    assert [order["text"] for order in shell.json("trigger", "list")["orders"]] == [LESSON["text"]]
    assert "2 calls" in shell.run("status").stdout


def test_a_requests_own_client_chooses_its_hints_in_the_background(shell, repository, tmp_path):
    log, program, kept = tmp_path / "calls", tmp_path / "bin" / "claude", "Invoices are never edited once issued."
    program.parent.mkdir()
    program.write_text(FAKE_CLAUDE.format(python=sys.executable, log=str(log), answer=json.dumps({"chosen": [1]})))
    program.chmod(0o755)
    shell = shell.but(PATH=f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    with shell.api() as substrate:
        substrate.remember(kept, kind="decision", project="*")

    def fire(name, **fields):
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(repository.path)} | fields
        return shell.run("hook", "claude-code", stdin=json.dumps(event)).stdout

    try:
        assert "three short calls" in shell.run("debrief", "--use", "client").stdout
        assert fire("UserPromptSubmit", prompt="Tuesday's bills went out with a wrong address, put them right") == ""
        eventually(lambda: kept in fire("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}))
        assert "choosing hints, 30 days: 1 call" in shell.but(SUBSTRATE_DEBRIEF="off").run("debrief").stdout
    finally:
        (shell.home.path / "debrief.json").unlink()


def test_a_kill_midway_loses_no_task_and_nobody_works_beside_one_that_lives(shell, repository, endpoint, world):
    play(shell, repository)
    endpoint.answers = [None]
    script = (
        "import sys; from substrate import Substrate; from substrate.answering.runner import Runner, Settings\n"
        "list(Runner(Substrate(), Settings(llm_url=sys.argv[1], llm_seconds=600), 'endpoint').run())"
    )

    def again():
        with shell.api() as substrate:
            runner = Runner(substrate, Settings(llm_url=endpoint.url), "endpoint", at_once=True)
            return len(list(runner.run())), runner.stopped_by

    with subprocess.Popen([sys.executable, "-c", script, endpoint.url], env=shell.environment) as first:
        eventually(lambda: endpoint.requests)
        beside = again()
        first.send_signal(signal.SIGKILL)
    assert (beside[0], "Another debrief" in beside[1], again()) == (0, True, (1, None))


def test_any_program_can_answer_at_the_command_line(shell, repository, tmp_path):
    play(shell, repository)
    printed, task = shell.run("debrief", "--next").stdout, shell.json("debrief", "--next")
    assert task["id"] in printed and task["material"] in printed and "lessons" in task["schema"]["properties"]
    assert "cannot be read" in shell.run("debrief", "--answer", tmp_path / "missing").stderr
    told = shell.run("debrief", "--answer", stdin="\ufeff" + json.dumps({"lessons": [LESSON]})).stdout
    assert ("scripts/migrate" in told, shell.json("debrief", "--next")["id"]) == (True, None)
    assert "BAD_SETTING" in shell.but(SUBSTRATE_DEBRIEF="yes").run("debrief").stderr


@pytest.mark.anyio
async def test_an_agent_works_through_its_own_clients_sessions_when_asked(shell, repository):
    play(shell, repository)
    async with shell.mcp("codex-mcp-client") as other:
        assert (await tool(other, "review", id="debrief"))["task"] is None
    async with shell.mcp("claude-code") as client:
        assert "review" in (await client.get_prompt("debrief")).messages[0].content.text
        assert COMPLAINT in (await tool(client, "review", id="debrief"))["task"]["material"]
        reply = await tool(client, "review", id="debrief", content=json.dumps({"lessons": [LESSON]}))
    assert ([entry["outcome"] for entry in reply["entries"]], reply["task"]) == (["stored"], None)


def test_the_past_is_queued_oldest_first_and_once_after_its_cost_is_told(shell, repository, tmp_path):
    folder = Path(tmp_path, "claude/projects/shop")
    folder.mkdir(parents=True)
    said = {1: "Add retries <private>before my surgery</private> to the client", 2: COMPLAINT, 3: "An erased request"}
    for n, prompt in said.items():
        about = {"sessionId": uid(100 + n), "cwd": str(repository.path), "timestamp": f"2026-03-0{n}T10:00:00Z"}
        rows = [turn(10 * n, "user", prompt, **about), turn(10 * n + 1, "assistant", "Done.", **about)]
        chat_file(folder / f"{4 - n}.jsonl", rows)
    shell = shell.but(CLAUDE_CONFIG_DIR=str(tmp_path / "claude"))
    with shell.api(operator=True) as operator:
        operator.import_path(folder / "1.jsonl")
        operator.erase(operator.recall("erased request").results[0].id, confirm=True)
        asked = shell.run("debrief", "--past").stdout
        assert "Sessions to debrief: 2" in asked and "tokens" in asked
        assert operator.next_task() is None
        assert [shell.json("debrief", "--past", "--yes")["sessions"] for _ in range(2)] == [2, 0]
        first = operator.next_task().material
        assert ("Add retries" in first, "surgery" in first) == (True, False)
        operator.debrief("{}")
        operator.next_task()
        (entry,) = operator.debrief(json.dumps({"lessons": [LESSON]})).entries
        assert (entry.outcome, operator.read(entry.id).valid_from[:10]) == ("stored", "2026-03-02")
        assert texts(operator.recall(kind="message")) == ["Done."]


def test_connect_asks_once_and_doctor_says_what_off_costs(fresh_shell, tmp_path):
    shell = fresh_shell.but(HOME=str(tmp_path), CLAUDE_CONFIG_DIR=str(tmp_path / "claude"))
    assert "No model reads your sessions" in shell.run("doctor").stdout
    assert "off until you run" in shell.run("connect", "claude-code").stdout

    def at_a_terminal(typed):
        leader, follower = os.openpty()
        os.write(leader, typed)
        done = subprocess.run([COMMAND, "connect", "codex"], env=shell.environment, stdin=follower, capture_output=True)
        os.close(leader)
        os.close(follower)
        return b"Turn it on?" in done.stderr, debrief_switch.saved(str(shell.home.path))

    assert [at_a_terminal(b"y\n"), at_a_terminal(b"n\n")] == [(True, "client"), (False, "client")]
