"""Codex's and Gemini CLI's transcripts and claude-mem's database, with no store behind them."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.import_samples import lines, parsed, turn, uid, write
from tests.imports.test_import_formats import SAVED
from tests.support import refused

AT = "2026-03-04T09:30:00.000Z"
SESSION = "01a20000-0002-7000-8000-000000000000"


def rollout(*events, **meta):
    first = {"timestamp": AT, "type": "session_meta", "payload": {"id": SESSION, "cwd": "/code/api"} | meta}
    rows = ({"timestamp": AT, "type": "event_msg", "payload": event} for event in events)
    context = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "# AGENTS.md"}]}
    return lines(first, {"timestamp": AT, "type": "response_item", "payload": context}, *rows)


def asked(text):
    return {"type": "user_message", "message": text}


def answered(text):
    return {"type": "agent_message", "message": text}


def item(kind, text):
    return {"type": "item_completed", "item": {"type": kind, "id": text, "content": [{"type": "Text", "text": text}]}}


def gemini(n, kind, content, **fields):
    return {"id": uid(n), "timestamp": AT, "type": kind, "content": content} | fields


HEADER = {"sessionId": SESSION, "projectHash": "0" * 64, "kind": "main"}
GEMINI = [
    gemini(1, "user", [{"text": "<session_context>\nToday is Monday.</session_context>"}]),
    gemini(2, "user", [{"text": "<hook_context>A hint.</hook_context>\n\nWhich port, José?"}]),
    gemini(3, "gemini", "", toolCalls=[{"result": "output"}]),
    gemini(4, "user", [{"functionResponse": {"response": "output"}}, {"text": "more output"}]),
    gemini(5, "info", "Update available."),
    gemini(6, "gemini", [{"text": "Hmm.", "thought": True}, {"text": "Port 81."}]),
]
FORMS = {
    "older codex": rollout(asked("Which port, José?"), {"type": "token_count"}, answered("Port 81.")),
    "newer codex": rollout(
        item("UserMessage", "Which port, José?"), item("Reasoning", "Hmm."), item("AgentMessage", "Port 81.")
    ),
    "older gemini": json.dumps(HEADER | {"messages": GEMINI}, indent=2),
    "one-line gemini": json.dumps(HEADER | {"messages": GEMINI}),
    "newer gemini": lines(HEADER, *GEMINI, {"$set": {"lastUpdated": AT}}, GEMINI[-1]),
}


def spoken(tmp_path, text):
    entries, reading = parsed(write(tmp_path, {"s.jsonl": text}) / "s.jsonl")
    assert reading.tally.rejections is None
    return [(entry.author, entry.text) for entry in entries]


@pytest.mark.parametrize("form", FORMS)
def test_only_what_the_two_said_is_read_into_the_sessions_thread(tmp_path, form):
    name = "tmp/api/chats/session.json"
    for save in SAVED.values():
        (prompt, reply), reading = parsed(write(tmp_path, {name: save(FORMS[form])}) / name)
        assert (list(reading.formats), reading.tally.rejected) == ([f"{form.split()[1]}-transcript"], 0)
        assert [(e.author, e.text) for e in (prompt, reply)] == [
            ("user", "Which port, José?"),
            ("assistant", "Port 81."),
        ]
        assert (reply.thread, reply.home, reply.follows, reply.at[:10]) == (SESSION, "api", prompt.key, AT[:10])


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_transcript_that_its_client_brought_up_to_date_holds_the_same_records(tmp_path, client):
    write(tmp_path, {age: FORMS[f"{age} {client}"] for age in ("older", "newer")})
    older, newer = ([(e.key, e.portable) for e in parsed(tmp_path / age)[0]] for age in ("older", "newer"))
    assert (older, older[0][1]) == (newer, True)


def test_what_is_of_an_unknown_type_is_left_out_with_a_warning(tmp_path):
    reply = {"type": "item_completed", "item": {"type": "AgentMessage", "content": [{"type": "hologram"}]}}
    for text in (rollout(reply), lines(HEADER, gemini(1, "info", "Updated."), gemini(2, "hologram", "Port 81."))):
        entries, reading = parsed(write(tmp_path, {"s.jsonl": text}) / "s.jsonl")
        assert (entries, ["'hologram'" in warning for warning in reading.tally.warnings]) == ([], [True])


def test_turns_that_were_taken_back_are_left_out(tmp_path):
    undone = {"type": "thread_rolled_back", "num_turns": 1}
    codex = rollout(asked("One."), answered("1"), asked("Two."), answered("2"), undone, asked("Three."))
    said = [gemini(n, "user" if n % 2 else "gemini", text) for n, text in enumerate(["One.", "1", "Two.", "2"], 1)]
    rewound = lines(HEADER, *said, {"$rewindTo": uid(3)}, gemini(5, "user", "Three."))
    expected = [("user", "One."), ("assistant", "1"), ("user", "Three.")]
    assert spoken(tmp_path, codex) == spoken(tmp_path, rewound) == expected


def test_geminis_compression_loses_nothing_and_adds_nothing(tmp_path):
    summary = [gemini(7, "user", "<state_snapshot>Ports.</state_snapshot>"), gemini(8, "gemini", "Port 81.")]
    compressed = lines({"$set": {"messages": summary}}, {"$patch": {"removeIds": [uid(2)]}}, summary[0])
    assert spoken(tmp_path, FORMS["newer gemini"] + compressed) == spoken(tmp_path, FORMS["newer gemini"])


def test_what_a_client_attached_to_a_prompt_is_not_the_persons(tmp_path):
    editor = "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nFix it."
    attached = [{"text": "Fix it."}, {"text": "\n--- Content from referenced files ---"}, {"text": "x = 1"}]
    for text in (
        rollout(asked("<environment_context>bash</environment_context>"), asked(editor)),
        lines(HEADER, gemini(1, "user", "/model"), gemini(2, "user", attached)),
        lines(HEADER, gemini(1, "user", "A long expansion.", displayContent=[{"text": "Fix it."}])),
    ):
        assert spoken(tmp_path, text) == [("user", "Fix it.")]


def test_private_text_stays_out_of_every_transcript(tmp_path):
    text = "Call <private>0151 234</private>me."
    for transcript in (rollout(asked(text)), lines(HEADER, gemini(1, "user", text)), lines(turn(1, "user", text))):
        assert spoken(tmp_path, transcript) == [("user", "Call me.")]


def test_a_subagents_prompts_are_not_the_persons_and_codexs_own_sessions_are_left_out(tmp_path):
    talk, expected = (asked("Look."), answered("Seen.")), [("assistant", "Look."), ("subagent", "Seen.")]
    assert spoken(tmp_path, rollout(*talk, source={"subagent": {"thread_spawn": {"depth": 1}}})) == expected
    aside = lines(HEADER | {"kind": "subagent"}, gemini(1, "user", "Look."), gemini(2, "gemini", "Seen."))
    assert spoken(tmp_path, aside) == expected
    assert spoken(tmp_path, rollout(*talk, source={"subagent": {"other": "guardian"}})) == []


def test_a_fork_gives_only_its_own_turns(tmp_path):
    before, after = ({"type": "task_started", "turn_id": SESSION.replace("0002", n)} for n in ("0001", "0003"))
    fork = rollout(before, asked("Old."), after, asked("New."), forked_from_id=uid(1))
    assert spoken(tmp_path, fork) == [("user", "New.")]


def claude_mem(path, *, old=False):
    session = "claude_session_id" if old else "content_session_id"
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript(f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE sdk_sessions (id INTEGER PRIMARY KEY, {session}, project);
        CREATE TABLE user_prompts (id INTEGER PRIMARY KEY, {session}, prompt_text, created_at);
        CREATE TABLE session_summaries (id INTEGER PRIMARY KEY, project, request, learned, created_at);
        CREATE TABLE observations (
            id INTEGER PRIMARY KEY, project, type, text, title, narrative, facts, concepts, files_modified, created_at
        );
        INSERT INTO sdk_sessions VALUES (1, 's1', 'api');
        INSERT INTO user_prompts VALUES (1, 's1', 'Which queue?', '{AT}'), (2, 's1', '[media prompt]', '{AT}');
        INSERT INTO session_summaries VALUES (1, 'api', 'Pick a queue', 'Redis drops jobs', '{AT}');
        INSERT INTO observations VALUES
            (1, 'api/spike', 'decision', NULL, 'Queue', 'Use SQS.', '["It is durable"]', '["trade-off"]',
                'q.py', '{AT}'),
            (2, 'web', 'bugfix', 'The menu closes.', NULL, NULL, NULL, NULL, NULL, '{AT}');
    """)
    return closing(database)


@pytest.mark.parametrize("old", [False, True])
def test_claude_mem_is_read_while_it_runs(tmp_path, old):
    with claude_mem(tmp_path / "a b?" / "claude-mem.db", old=old):
        entries, reading = parsed(tmp_path / "a b?" / "claude-mem.db")
        assert [entry.key for entry in parsed(tmp_path)[0]] == [entry.key for entry in entries]
    assert [(entry.home, entry.kind, entry.text) for entry in entries] == [
        ("api", "decision", "Use SQS.\n\n- It is durable"),
        ("api", "observation", "Request: Pick a queue\n\nLearned: Redis drops jobs"),
        ("api", "message", "Which queue?"),
        ("web", "observation", "The menu closes."),
    ]
    assert (entries[0].tags, entries[0].metadata) == (["api", "decision", "trade-off"], '{"files_modified": ["q.py"]}')
    assert (entries[2].thread, reading.tally.skipped, reading.tally.rejected) == ("s1", 1, 0)


def test_one_project_of_claude_mem_is_named_by_a_path_through_its_database(tmp_path):
    with claude_mem(tmp_path / "m.db") as database:
        database.executescript(
            "ALTER TABLE observations ADD merged_into_project; UPDATE observations SET merged_into_project = 'shop'"
        )
    assert [entry.ref for entry in parsed(tmp_path / "m.db" / "shop")[0]] == ["observations 1", "observations 2"]
    with refused("NOT_FOUND", "choose from api, shop"):
        parsed(tmp_path / "m.db" / "web")


def test_a_damaged_database_is_named(tmp_path):
    with claude_mem(tmp_path / "m.db"):
        pass
    (tmp_path / "m.db").write_bytes((tmp_path / "m.db").read_bytes()[:5000])
    with refused("BAD_FILE", "is damaged"):
        parsed(tmp_path / "m.db")
