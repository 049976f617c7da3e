"""A failure that comes again brings its cure, and a command that can never work comes to be paused."""

from pathlib import Path

import pytest

from substrate.home.capture_switch import set_capture
from substrate.triggers.calls import read_call
from substrate.triggers.failures import failure_of
from tests.debrief.conftest import answer  # noqa: F401

NO_STAT = "unknown flag: --stat\n\nUsage: gh pr diff [<number>]"
NO_MODULE = "collecting ...\nE   ModuleNotFoundError: No module named 'cart._wire'\n1 error in 0.21s\n\nat /tmp/a1"


def fail(chat, command, error):
    return chat.fire("failure", tool_name="Bash", tool_input={"command": command}, error=f"Exit code 1\n{error}")


def is_paused(chat, command):
    said = chat.output("before", tool_name="Bash", tool_input={"command": command})
    return said.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


@pytest.mark.parametrize(
    ("command", "output", "failed", "doomed"),
    [
        ("gh pr diff 12 --stat", NO_STAT, True, "gh pr diff --stat"),
        ("gh pr diff 12 --stat 2>&1 | head", NO_STAT, False, "gh pr diff --stat"),
        ("cd app && wrap bun run test", "error: unrecognized subcommand 'bun'", True, "wrap bun"),
        ("python x.py", "bash: line 1: python: command not found", True, "python"),
        ("npm run check", 'npm error Missing script: "check"', True, "npm run check"),
        ("sed -n 1p a | cat -A", "cat: illegal option -- A", True, "cat -A"),
        ("bun run lint", '$ biome check\nerror: script "lint" exited with code 1', True, None),
        ("cat notes", "cat: notes: No such file or directory", True, None),
        ("git push", "git: 'credential-x' is not a git command", True, None),
    ],
)
def test_a_command_is_doomed_if_its_error_singles_out_one_of_its_own_words(command, output, failed, doomed):
    assert failure_of(read_call("Bash", {"command": command}, "/a"), output, failed=failed).doomed == doomed


def test_an_operand_that_may_be_a_secret_is_kept_neither_in_the_error_nor_in_the_cure():
    def call(command):
        return read_call("Bash", {"command": command}, "/a")

    failure = failure_of(
        call("vault login AmberTapir64z --fast"), "Error: AmberTapir64z: unknown flag: --fast", failed=True
    )
    failure.follow(call("vault login AmberTapir64z"), worked=True)
    assert (failure.error, failure.cure) == ("Error: …: unknown flag: --fast", "vault login …")


@pytest.mark.parametrize("command", ["grep -r flag log", "cat log | head"])
def test_an_error_that_a_command_only_shows_is_no_failure(command):
    assert failure_of(read_call("Bash", {"command": command}, "/a"), "error: unknown flag: -r", failed=False) is None


def test_a_doomed_command_gets_its_cure_then_a_pause_and_a_success_retires_it(world, chats):
    told = []
    for number in range(3):
        chat = chats()
        assert not is_paused(chat, f"gh pr diff {number} --stat")
        told.append(chat.run(f"gh pr diff {number} --stat 2>&1 | head", NO_STAT))
        chat.run("git status")
        chat.run(f"gh pr diff {number} --name-only", "a.py")
        world.wait(hours=2)
    assert ["`gh pr diff 0 --name-only` worked in its place" in each for each in told] == [False, True, True]
    chat = chats()
    reason = is_paused(chat, "gh pr diff 7 --stat")
    assert ("--name-only" in reason, "unknown flag" in reason, is_paused(chat, "gh pr diff 7")) == (True, False, "")
    assert (world.agent().review().agenda, is_paused(chat, "gh pr diff 7 --stat")) == ([], "")
    chat.run("gh pr diff 7 --stat", "a.py | 2 +-")
    assert (is_paused(chats(), "gh pr diff 8 --stat"), fail(chats(), "gh pr diff 8 --stat", NO_STAT)) == ("", "")
    assert world.operator().verify().ok


def test_the_pause_spares_a_cure_that_wraps_the_doomed_command(world, chats):
    for _ in range(3):
        chat = chats()
        fail(chat, "pytest -q tests", "bash: pytest: command not found")
        chat.run("uv run pytest -q tests", "3 passed")
        world.wait(hours=2)
    assert [bool(is_paused(chats(), command)) for command in ("pytest -x", "uv run pytest -x")] == [True, False]


def test_what_was_run_between_a_failure_and_its_success_comes_with_that_error_and_no_other(world, chats):
    chat = chats()
    fail(chat, "uv run pytest", NO_MODULE)
    chat.run("ls cart")
    chat.run("uv sync --reinstall-package cart")
    chat.run("uv run pytest", "4 passed")
    later = chats()
    assert fail(later, "pytest", NO_MODULE.replace("_wire", "other")) == ""
    assert "after `uv sync --reinstall-package cart`" in fail(
        later, "python -m pytest -x", NO_MODULE.replace("a1", "b2")
    )
    assert fail(later, "python -m pytest -x", NO_MODULE) == ""
    assert "--reinstall-package" in chats().fire("prompt", prompt=f"it broke again\n{NO_MODULE}")
    assert world.agent().recall(kind="mistake").results == []


@pytest.mark.parametrize("between", ["an edit", "a success that a pipe hides", "capture off"])
def test_no_cure_is_made_up(world, chats, between):
    chat = chats()
    set_capture(chat.home, on=between != "capture off")
    fail(chat, "uv run pytest", NO_MODULE)
    if between == "an edit":
        chat.use("Edit", "shop/cart.py")
    chat.run("make fmt")
    chat.run("uv run pytest | tail", NO_MODULE if "pipe" in between else "4 passed")
    assert fail(chats(), "uv run pytest", NO_MODULE) == ""
    kept = str(world.cypher("MATCH (n {identity: $identity}) RETURN properties(n)"))
    assert ("_wire" in kept) == (between != "capture off")


def test_the_reply_that_spoke_of_an_error_or_a_note_that_quotes_it_comes_with_it(world, chats):
    forbidden = "HTTP 403: Resource not accessible by personal access token (https://example.com/repos/a/releases)"
    chat = chats()
    chat.fire("prompt", prompt="cut the release")
    fail(chat, "gh release create v2", forbidden)
    chat.reply("The 403 came from a narrow GH_TOKEN in your shell, so run it with that unset.")
    assert "with that unset" in fail(chats(), "gh release create v3", forbidden)
    world.agent().remember("\"No module named 'cart._wire'\" means that the code generator has not run.")
    assert "code generator" in fail(chats(), "pytest", NO_MODULE)


def test_a_refused_connection_is_known_by_its_port_also_amid_a_sentence(chats):
    refused, chat = "Error: connect ECONNREFUSED 127.0.0.1:5433", chats()
    fail(chat, "npm run itest", refused)
    chat.run("docker compose up -d db")
    chat.run("npm run itest", "4 passed")
    told = [fail(chats(), "npm test", refused.replace("127.0.0.1:5433", each)) for each in ("::1:5433", "::1:6379")]
    told.append(chats().fire("prompt", prompt=f"I get {refused} when I run the tests"))
    assert ["docker compose up" in each for each in told] == [True, False, True]


def test_a_debrief_can_give_the_lasting_cure_of_a_failing_build(chats, answer):  # noqa: F811
    chat = chats()
    chat.fire("prompt", prompt="get the tests to run")
    fail(chat, "pytest", NO_MODULE)
    chat.reply("They run now.")
    chat.end()
    answer(cures=[{"text": "Run `make generate` after a fresh clone.", "quote": "No module named 'cart._wire'"}])
    assert "make generate" in fail(chats(), "pytest", NO_MODULE)


def test_no_secret_of_a_failure_or_its_cure_reaches_the_disk(world, chats):
    chat, token = chats(), "ghp_" + "a1B2" * 9
    chat.is_served = False
    fail(chat, "deploy --password hunter2hunter2 now", f"fatal: the token {token} has expired for good")
    chat.run(f"login --token {token}")
    on_disk = "".join(path.read_text(errors="replace") for path in Path(chat.home).rglob("*") if path.is_file())
    assert [words for words in ("has expired", "login --token", token, "hunter2") if words in on_disk] == [
        "has expired",
        "login --token",
    ]
