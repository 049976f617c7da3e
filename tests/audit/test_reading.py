"""From each client's transcripts to calls, prompts, ends of turns and compactions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from substrate.audit.read.transcripts import in_order, open_transcript, read_events
from tests.audit.transcripts import Claude, Codex, at, gemini_message, gemini_run, gemini_start, write


def read(*paths, complaints=None):
    def complain(path, cause):
        assert complaints is not None, cause
        complaints.append(cause)

    transcripts = filter(None, (open_transcript(path, complain) for path in paths))
    return [event for _, event in in_order(transcripts, lambda transcript: read_events(transcript, complain))]


def outcomes(events):
    return [(event.command or event.tool, event.outcome) for event in events if event.kind == "call"]


def said(events):
    return [(event.kind, event.text) for event in events if event.kind != "call"]


@pytest.mark.parametrize(
    ("output", "error", "outcome"),
    [
        ("Permission to do it was asked for, says the log", False, "ok"),
        ("Exit code 1\nPermission denied", True, "failed"),
        ("The user doesn't want to proceed with this tool use.", True, "stopped"),
        ("PreToolUse:Bash hook error: paused", True, "stopped"),
        ("Permission to use Bash has been denied.", True, "stopped"),
        ("[Request interrupted by user for tool use]", True, "stopped"),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", True, "dropped"),
    ],
)
def test_claude_code_tells_how_a_call_ended(tmp_path, output, error, outcome):
    session = Claude("/src/app", branch="fix").run("make", output=[{"type": "text", "text": output}], error=error)
    [call] = read(session.save(tmp_path))
    assert (call.tool, call.input, call.folder, call.branch) == ("Bash", {"command": "make"}, "/src/app", "fix")
    assert call.outcome == outcome


def test_a_turn_of_claude_code_ends_with_a_reply_that_no_call_follows(tmp_path):
    session = Claude("/src/app").say("Fix it.").reply("Looking.").run("ls").reply("Fixed.")
    session.say("<system-reminder>Mind the time.</system-reminder>").say("Now test it.").reply("I will")
    session.say("[Request interrupted by user]").row("system", subtype="compact_boundary")
    session.say("<command-name>/ship</command-name><command-args>now</command-args>").reply("Shipped.")
    assert said(read(session.save(tmp_path))) == [
        ("prompt", "Fix it."),
        ("finish", "Fixed."),
        ("prompt", "Now test it."),
        ("compaction", ""),
        ("prompt", "/ship now"),
        ("finish", "Shipped."),
    ]


def test_a_subagents_call_counts_once_though_it_is_in_its_own_file_and_in_progress_rows(tmp_path):
    parent, helper = Claude("/src/app").run("first"), Claude("/src/app", start=20).say("Look.").run("in both")
    for row in helper.rows:
        parent.row("progress", data={"type": "agent_progress", "agentId": "a1", "message": row})
    helper.run("in its file").reply("Found.")
    rows = [row | {"isSidechain": True, "agentId": "a1", "sessionId": parent.id} for row in helper.rows]
    events = read(parent.save(tmp_path), write(tmp_path / "agent-a1.jsonl", rows))
    assert [(e.command, e.subagent) for e in events] == [("first", ""), ("in both", "a1"), ("in its file", "a1")]
    assert outcomes(read(parent.save(tmp_path))) == [("first", "ok"), ("in both", "ok")]


def test_a_resumed_session_repeats_nothing_and_sessions_side_by_side_are_interleaved(tmp_path):
    first, beside = Claude("/src/app").say("Go.").run("a", "c"), Claude("/src/app", start=15).run("b", "d")
    resumed = Claude("/src/app", start=100)
    resumed.rows = [row | {"sessionId": resumed.id} for row in first.rows]
    events = read(*(session.save(tmp_path) for session in (resumed.run("e"), beside, first)))
    assert [event.command or event.text for event in events] == ["Go.", "a", "b", "c", "d", "e"]


def test_codex_tells_how_each_sort_of_call_ended(tmp_path):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    session = Codex("/src/app").run("ls", workdir="web", printed="Process exited with code 3\n").run("make", code=2)
    session.call("shell", {"command": ["bash", "-lc", "old"]}, '{"output": "no", "metadata": {"exit_code": 1}}')
    session.call("shell_command", {"command": "newer"}, "Exit code: 0\nWall time: 1 seconds\nOutput:\nfine")
    session.call("exec_command", {"cmd": "slow"}, "Process running with session ID 7\nOutput:\n")
    session.call("write_stdin", {"session_id": 7, "chars": ""}, "Process exited with code 1\nOutput:\nlate")
    session.call("exec_command", {"cmd": "rm x"}, "exec command rejected by user")
    session.call("apply_patch", patch, "Success. Updated the following files:\nA a.py")
    session.call("apply_patch", patch, "apply_patch verification failed: no such lines")
    events = read(session.save(tmp_path))
    assert outcomes(events) == [
        *[("ls", "ok"), ("make", "failed"), ("old", "failed"), ("newer", "ok"), ("slow", "failed")],
        *[("rm x", "stopped"), ("apply_patch", "ok"), ("apply_patch", "failed")],
    ]
    assert (events[0].folder, events[4].text, events[6].input) == ("/src/app/web", "late", {"command": patch})


def test_codex_gives_what_a_script_ran_as_items_and_a_plain_call_both_ways(tmp_path):
    session = Codex("/src/app").run("both")
    command = {"type": "CommandExecution", "command": ["/bin/zsh", "-lc", "make"], "cwd": "file:///src/my%20app"}
    items = [
        command | {"id": session.rows[-1]["payload"]["call_id"], "status": "completed"},
        command | {"id": "exec-1", "status": "failed", "exit_code": 2},
        command | {"id": "exec-2", "status": "completed", "source": "user_shell"},
        {"type": "FileChange", "id": "exec-3", "status": "declined", "changes": {"a": {"type": "add", "content": "x"}}},
    ]
    session.call("exec", "await tools.exec_command({cmd: 'make'})", "Script completed")
    for item in items:
        session.row("event_msg", type="item_completed", item=item)
    events = read(session.save(tmp_path))
    assert outcomes(events) == [("both", "ok"), ("make", "failed"), ("apply_patch", "stopped")]
    assert events[1].folder == "/src/my app"
    assert events[2].input == {"command": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"}


def test_a_fork_of_codex_repeats_nothing_and_the_branch_is_known_until_it_is_left(tmp_path):
    parent = Codex("/src/app").row("event_msg", type="task_started", turn_id="turn-1")
    parent.row("event_msg", type="user_message", message="Go.").run("git switch other").run("ls").row("compacted")
    parent.row("event_msg", type="agent_message", message="Done.").row("event_msg", type="task_complete")
    fork = Codex("/src/app", start=500, forked_from_id=parent.id)
    fork.rows += [row | {"timestamp": at(510)} for row in parent.rows]
    events = read(parent.save(tmp_path), fork.run("own").save(tmp_path))
    assert said(events) == [("prompt", "Go."), ("compaction", ""), ("finish", "Done.")]
    assert [(e.command, e.branch) for e in events if e.tool][:2] == [("git switch other", "main"), ("ls", None)]
    assert outcomes(events)[2:] == [("own", "ok")]


def test_the_oldest_rollouts_have_bare_rows(tmp_path):
    context = "<environment_context>\n  <cwd>/src/app</cwd>\n</environment_context>"
    rows = [
        {"id": "s1", "timestamp": at(0), "git": {"branch": "main"}},
        {"record_type": "state"},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": context}]},
        {"type": "local_shell_call", "call_id": "c1", "action": {"command": ["git", "commit", "-m", "a b"]}},
        {"type": "function_call_output", "call_id": "c1", "output": '{"output":"","metadata":{"exit_code":0}}'},
    ]
    [call] = read(write(tmp_path / "rollout-1.jsonl", rows))
    assert (call.command, call.folder, call.branch, call.outcome) == ("git commit -m 'a b'", "/src/app", "main", "ok")


@pytest.mark.parametrize("form", ["lines", "object", "object on one line"])
def test_gemini_is_read_in_both_forms(tmp_path, form):
    calls = [
        gemini_run("ls", "Output: a\nError: (none)\nExit Code: 0\nSignal: 0"),
        gemini_run("make", "Output: no rule\nExit Code: 2\nProcess Group PGID: 5"),
        gemini_run("rm x", status="cancelled"),
    ]
    working = gemini_message("gemini", "On it.", *calls)
    messages = [gemini_message("user", [{"text": "Go."}]), working, gemini_message("gemini", "Done.")]
    path = tmp_path / "session.json"
    if form == "lines":
        write(path, [gemini_start(), messages[0], working | {"toolCalls": []}, *messages[1:], {"$rewindTo": "x"}])
    else:
        path.write_text(json.dumps(gemini_start(messages=messages), indent=2 if form == "object" else None))
    events = read(path)
    assert outcomes(events) == [("ls", "ok"), ("make", "failed"), ("rm x", "stopped")]
    assert said(events) == [("prompt", "Go."), ("finish", "Done.")]


def test_a_half_written_last_line_is_no_error_and_a_damaged_one_costs_only_itself(tmp_path):
    path = Claude("/src/app").run("a", "b").save(tmp_path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines) + '{"type": "é'.encode()[:-1])
    assert outcomes(read(path)) == [("a", "ok"), ("b", "ok")]
    path.write_bytes(b"".join([lines[0].rstrip(), lines[1], b"[" * 100_000 + b"\n", *lines[2:]]))
    complaints = []
    assert outcomes(read(path, complaints=complaints)) == [("a", "ok"), ("b", "ok")]
    assert complaints == ["line 2 could not be read; the rest was"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=3,
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=300)
@given(st.data())
def test_a_field_of_any_type_spoils_no_other_call(tmp_path_factory, data):
    gemini = [gemini_start(), *(gemini_message("gemini", "", gemini_run(each)) for each in ("a", "b", "c"))]
    forms = [Claude("/a").run("a", "b", "c").rows, Codex("/a").run("a").run("b").run("c").rows, gemini]
    rows = forms[data.draw(st.integers(0, 2))]
    changeable = list(places(rows[2]))
    holder, key = changeable[data.draw(st.integers(0, len(changeable) - 1))]
    holder[key] = data.draw(VALUES)
    assert ("c", "ok") in outcomes(read(write(tmp_path_factory.mktemp("any") / "t.jsonl", rows)))
