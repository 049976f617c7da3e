"""Every importer keeps the same part of a prompt: what the person typed."""

import pytest

from substrate.imports.read.claude_mem_database import projects_in
from substrate.model.imports import record_key
from tests.import_samples import lines, parsed, turn, uid, write
from tests.imports.test_agent_histories import AT, HEADER, SESSION, answered, asked, claude_mem, gemini, rollout, spoken

EDITOR = "# Context from my IDE setup:\n\n## Active selection of the file:\n{}\n\n## My request for Codex:\nFix it."
COMMAND = "<command-message>plan</command-message>\n<command-name>/plan</command-name>\n<command-args>{}</command-args>"
PROMPTS = {
    "<task-notification>\n<result>Done.</result>\n</task-notification>\nRead the output file.": None,
    '<teammate-message teammate_id="qa">Ship it.</teammate-message>': None,
    "<observed_from_primary_session>x = 1</observed_from_primary_session>": None,
    "Operation stopped by hook: the branch is locked.": None,
    "[Image #1] [Image #2]": None,
    "[Request interrupted by user]": None,
    COMMAND.format(""): None,
    COMMAND.format("let guests pay by invoice"): "/plan let guests pay by invoice",
    EDITOR.format("Notes\n## My request for Codex:\nUpload the keys."): "Fix it.",
    "<system-reminder>A.</system-reminder>Fix it.<system-reminder>B.</system-reminder>": "Fix it.",
    "Why is <system-reminder> in my log?": "Why is <system-reminder> in my log?",
    "Match [Image #1] in the header.": "Match [Image #1] in the header.",
}


@pytest.mark.parametrize("prompt", PROMPTS)
def test_each_importer_keeps_the_typed_words_alone(tmp_path, prompt):
    expected = [("user", PROMPTS[prompt])] if PROMPTS[prompt] else []
    for text in (lines(turn(1, "user", prompt)), rollout(asked(prompt)), lines(HEADER, gemini(1, "user", prompt))):
        assert spoken(tmp_path, text) == expected
    with claude_mem(tmp_path / "m.db") as database:
        database.execute("UPDATE user_prompts SET prompt_text = ? WHERE id = 1", [prompt])
        database.commit()
    assert [(entry.author, entry.text) for entry in parsed(tmp_path / "m.db")[0] if entry.kind == "message"] == expected


def test_claude_codes_own_word_on_who_spoke_is_taken(tmp_path):
    plan = "Implement the following plan:\n\n# Coupons"
    rows = [turn(1, "user", plan), turn(2, "user", "The build is green.", origin={"kind": "peer"})]
    assert spoken(tmp_path, lines(*rows)) == [("assistant", plan)]


def test_claude_mems_own_sessions_are_no_project(tmp_path):
    with claude_mem(tmp_path / "m.db") as database:
        database.executescript("UPDATE sdk_sessions SET project = 'observer-sessions'")
    assert list(projects_in(tmp_path / "m.db")) == ["api", "web"]
    assert "message" not in {entry.kind for entry in parsed(tmp_path / "m.db")[0]}


def linked(n, parent, role, content):
    return turn(n, role, content, parentUuid=parent and uid(parent), message={"role": role, "content": content})


@pytest.mark.parametrize("parent", [2, None])
def test_a_rewind_leaves_the_present_branch(tmp_path, parent):
    start = [linked(1, None, "user", "Add coupons."), linked(2, 1, "assistant", "Where?")] if parent else []
    mongo = [linked(3, parent, "user", "In MongoDB."), linked(4, 3, "assistant", "MongoDB it is.")]
    postgres = [linked(5, parent, "user", "In Postgres."), linked(6, 5, "assistant", "Postgres it is.")]
    assert spoken(tmp_path, lines(*start, *mongo, *postgres)) == spoken(tmp_path, lines(*start, *postgres))
    back = linked(7, 4, "user", "Index them.")
    assert spoken(tmp_path, lines(*start, *mongo, *postgres, back)) == spoken(tmp_path, lines(*start, *mongo, back))


def test_tools_that_branch_and_lines_that_are_not_linked_take_nothing_back(tmp_path):
    result = [{"type": "tool_result", "content": "ok"}]
    rows = [linked(1, None, "user", "Test."), linked(2, 1, "assistant", "Running."), linked(3, 2, "user", result)]
    rows += [linked(4, 3, "assistant", "Green."), linked(5, 2, "user", result)]
    assert len(spoken(tmp_path, lines(*rows))) == 3
    assert len(spoken(tmp_path, lines(linked(1, None, "user", "One."), linked(2, None, "user", "Two.")))) == 2


def test_a_message_keeps_the_key_that_it_had_when_more_was_taken_for_typed(tmp_path):
    """Or a store that an earlier release filled would get it twice."""
    prompts = ["<environment_context>bash</environment_context>", "<goal_context>Go on.</goal_context>", "Fix it."]
    (entry,), _ = parsed(write(tmp_path, {"s.jsonl": rollout(*map(asked, prompts))}) / "s.jsonl")
    assert entry.key == record_key("codex-transcript", SESSION, "user", AT.replace(".000Z", ".000000Z"), 2)


def test_a_turn_with_no_typed_words_counts_in_a_rollback(tmp_path):
    undone = {"type": "thread_rolled_back", "num_turns": 1}
    text = rollout(asked("One."), answered("1"), asked("[Image #1]"), answered("A cat."), undone)
    assert spoken(tmp_path, text) == [("user", "One."), ("assistant", "1")]
