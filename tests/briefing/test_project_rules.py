"""Who is given a project's rules, and which orders a prompt brings."""

import re
from contextlib import chdir

import pytest

from substrate.clients.dialect import dialect
from substrate.home import cached_briefings
from substrate.home.loaded_rules import loaded_files
from substrate.home.workplace import describe_project
from substrate.hooks import moments
from substrate.hooks.main import respond
from tests.import_samples import write
from tests.imports.test_import_scope import repository
from tests.imports.test_rule_files import _patient, hook, start  # noqa: F401 (a fixture)
from tests.sessions.test_projects import git
from tests.support import InProcess

FILES = {
    "CLAUDE.md": "- Rule amber.\n- Rule shared.",
    "AGENTS.md": "- Rule birch.\n- Rule shared.",
    "GEMINI.md": "- Rule cedar.",
    ".cursor/rules/a.mdc": "- Rule dune.",
    ".github/copilot-instructions.md": "- Rule elm.",
}
ALL = ["amber", "birch", "cedar", "dune", "elm", "shared"]
LOADS = {
    "claude-code": {"amber", "shared"},
    "codex": {"birch", "shared"},
    "gemini": {"cedar"},
    "cursor": {"birch", "dune", "shared"},
    "copilot": {"birch", "elm", "shared"},
    "another": set(),
}
RULES = """## Rules
- NEVER edit `httpx/_status_codes.py` by hand; it is generated.
- Ask Dana before adding dependencies.
- Any change to Client must be mirrored in AsyncClient.
- Never force-push to a shared branch.
- Leave `Dockerfile` alone unless the platform team agrees.
- Do not touch `rate_limiter.py` without a benchmark.
- Use `anyio`, not asyncio.
- Keep functions small and focused.
- Write docstrings in British English.
- Public functions need type annotations.
- Commit messages are in the imperative mood.
- Never commit `.env`.
- Update `CHANGELOG.md` for every change that users can see.
- Do not use `print` for logging.
- Prefer composition to inheritance.
- Raise specific exceptions, never bare `Exception`.
- Tests must not reach the network.
- Do not use `time.sleep` in tests.
- Keep lines under 100 characters.
- Deprecate for one release before you remove anything.
- Check with Marek before you deploy.
- Pull requests need one approval.
- Sort imports with ruff.
- Avoid global state.
- Comments say why, not what.
- Migrations in `migrations/` are never edited once merged.
- Never log tokens or passwords.
- Dates are stored in UTC.
## Commands
```sh
scripts/test     # Run the tests
mypy httpx       # Check types
mkdocs serve     # Preview the docs
```
"""
BRINGS = {
    "Add status code 599 to the status codes enum": "_status_codes.py",
    "Let's use tenacity for retries, add it to pyproject": "Ask Dana",
    "Add a max_retries parameter to Client": "AsyncClient",
    "put zod in package.json": "Ask Dana",
    "pip install tenacity and wire it up": "Ask Dana",
    "make the rate limiter allow bursts": "rate_limiter.py",
    "switch the dockerfile to alpine": "platform team",
    "ok, deploy it to production": "Marek",
}
UNRELATED = [
    "What is the capital of Australia?",
    "thanks, that looks good",
    "explain how HTTP/2 multiplexing works",
    "why is the proxy header dropped on redirect?",
    "continue where we left off",
    "summarise the last meeting for Priya",
    "what does this regular expression match?",
    "add a spinner to the upload page",
    "the cookie jar loses entries after a reload, find out why",
]


def named(text):
    return sorted(re.findall(r"Rule (\w+)\.", text))


@pytest.fixture
def client(world, monkeypatch):
    """What a client's hook tells its agent, from the service or else from the cache."""

    def say(name, folder, event="SessionStart", *, cold=False, **fields):
        def ask(hook, message, _):
            arguments = message["arguments"] | {"answered": True}
            return None if cold else InProcess(world.engine).call(message["operation"], arguments, hook.caller), "cold"

        monkeypatch.setattr(moments, "_ask", ask)
        monkeypatch.setattr("substrate.home.files.add_to_spool", lambda *_: None)
        monkeypatch.setattr("substrate.home.loaded_rules._GIT_SECONDS", 300)
        if cold:
            world.engine.derived.catch_up(at_once=True)
        fields = {"hook_event_name": event, "session_id": name, "cwd": str(folder)} | fields
        output = respond(dialect(name), fields, str(world.engine.home.path), world.identity)
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    return say


def test_a_client_is_given_the_rules_that_it_does_not_load_and_so_is_its_subagent(world, operator, tmp_path):
    api, home = repository(tmp_path / "api", FILES), str(world.engine.home.path)
    operator.import_path(api)
    for n in range(12):
        with chdir(api):
            world.agent().remember(f"Crate {n} weighs {n * 7} stone.")
    world.engine.derived.catch_up(at_once=True)
    caller = describe_project(None, api, home) | {"identity": world.identity}
    for client, loaded in LOADS.items():
        files, lacking = loaded_files(client, str(api), ""), [rule for rule in ALL if rule not in loaded]
        cached, _ = cached_briefings.render(cached_briefings.read(home, caller), "ada", files, "", subagent=False)
        renamed = hook(world, api, "session_started", {"source": "startup", "size": 9000, "client": client}, agent="x")
        for briefing in (
            start(world, api, agent=client),
            cached,
            renamed,
            start(world, api, agent=client, checkout=None),
        ):
            assert named(briefing) == lacking
            assert "instruction" not in briefing.partition("Left out")[2]
        inherits = client in ("claude-code", "codex")
        assert named(start(world, api, "subagent", agent=client)) == (lacking if inherits else ALL)
    operator.forget(operator.recall("Rule dune.", project="api").results[0].id)
    assert "dune" not in str(cached_briefings.read(home, caller))


@pytest.mark.parametrize("cold", [False, True])
def test_the_hook_says_what_its_client_loaded_from_where_it_started(operator, client, tmp_path, cold):
    files = {
        "CLAUDE.md": "@AGENTS.md",
        "AGENTS.md": "- Rule amber.",
        "web/AGENTS.md": "- Rule birch.",
        ".cursor/rules/a.mdc": "---\nalwaysApply: false\n---\nRule manual.",
    }
    api = repository(tmp_path / "api", files)
    operator.import_path(api)
    assert named(client("claude-code", api, cold=cold)) == ["birch"]
    assert named(client("claude-code", api, "SubagentStart", cold=cold, agent_type="reviewer")) == ["birch"]
    assert named(client("claude-code", api, "SubagentStart", cold=cold, agent_type="Explore")) == ["amber", "birch"]
    assert "Rule birch. (for web/**)" in client("codex", api, cold=cold)
    assert named(client("codex", api / "web", cold=cold)) == []
    assert named(client("codex", api, cold=cold, source="compact")) == []


@pytest.mark.parametrize("cold", [False, True])
def test_the_users_own_rule_file_is_not_repeated_to_its_client(operator, client, tmp_path, monkeypatch, cold):
    settings = write(tmp_path / "settings", {"CLAUDE.md": "## Shell\nRule amber. The shell here is fish."})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(settings))
    operator.import_path(settings / "CLAUDE.md")
    assert [named(client(name, tmp_path, cold=cold)) for name in ("claude-code", "codex")] == [[], ["amber"]]


def test_codex_is_given_the_end_of_a_file_that_it_cuts_off(world, operator, tmp_path):
    text = f"- Rule amber.\n\n<!-- {'x' * 33_000} -->\n\n- Rule birch."
    api = repository(tmp_path / "api", {"AGENTS.md": text})
    operator.import_path(api)
    assert named(start(world, api, agent="codex")) == ["birch"]


def test_rules_come_in_their_files_order_and_no_description_pushes_one_out(world, operator, client, tmp_path):
    listed = "".join(f"- `part{n}.py` - {'the ledger ' * 9}\n" for n in range(90))
    rules = [f"Rule n{n}." for n in range(30)]

    def file():
        return {"CLAUDE.md": listed + "".join(f"- {rule} Keep it {'very ' * 20}short.\n" for rule in rules)}

    def order(briefing):
        return re.findall(r"Rule \w+\.", briefing)

    api = repository(tmp_path / "api", file())
    operator.import_path(api)
    assert order(start(world, api, checkout=None, remote=True)) == rules
    rules = ["Rule new.", *reversed(rules)]
    briefing = start(world, write(api, file()))
    assert order(briefing) == order(client("codex", api, cold=True)) == rules
    assert briefing.index("Rule n0.") < briefing.index("part0.py")


def test_the_rules_that_find_no_room_are_counted_and_those_that_were_loaded_are_not(world, operator, client, tmp_path):
    api = repository(tmp_path / "api", {"CLAUDE.md": "".join(f"- Rule n{n}. {'word ' * 20}\n" for n in range(90))})
    operator.import_path(api)
    briefing, loading = start(world, api), start(world, api, agent="claude-code")
    assert f"Left out: {90 - len(named(briefing))} instructions." in briefing
    assert ("instruction" in loading, "Nothing is stored" in loading) == (False, False)
    cached = client("codex", api, cold=True)
    assert (cached_briefings.MORE_RULES in cached, "Rule n0." in cached, len(cached) < 7_800) == (True, True, True)
    assert "Nothing is stored" not in client("claude-code", api, cold=True)


def test_a_prompt_brings_the_rule_that_it_runs_into_and_an_unrelated_one_nothing(world, operator, tmp_path):
    api = repository(tmp_path / "api", {"CLAUDE.md": RULES})
    operator.import_path(api)
    brought = {text: hook(world, api, "prompted", {"text": text}, agent="codex") for text in [*BRINGS, *UNRELATED]}
    assert {text: brought[text] for text, rule in BRINGS.items() if rule not in brought[text]} == {}
    assert {text: brought[text] for text in UNRELATED if brought[text]} == {}
    asked = [hook(world, api, "prompted", {"text": "add a new dependency"}, session="one") for _ in range(2)]
    assert ["Ask Dana" in text for text in asked] == [True, False]


def test_a_prompt_brings_no_rule_that_was_loaded_or_briefed_and_no_description(world, operator, client, tmp_path):
    api = repository(tmp_path / "api", {"CLAUDE.md": RULES, "GEMINI.md": RULES})
    operator.import_path(api / "GEMINI.md")
    assert "mkdocs" not in hook(world, api, "prompted", {"text": "preview the docs with mkdocs serve"})
    assert ["Ask Dana" in client(name, api) for name in ("claude-code", "codex")] == [False, True]
    for name in ("claude-code", "codex"):
        assert [client(name, api, "UserPromptSubmit", prompt=text) for text in BRINGS] == [""] * len(BRINGS)
    with chdir(api):
        world.agent().calibrate("Pin each new dependency to an exact version.")
    told = client("claude-code", api, "UserPromptSubmit", prompt="add a new dependency")
    assert ("exact version" in told, "Ask Dana" in told) == (True, False)


def test_a_prompt_says_where_an_order_was_learned_and_leaves_another_repositorys_out(world, tmp_path):
    api, web = repository(tmp_path / "api", {"scripts/check_all.sh": "true"}), repository(tmp_path / "web")
    git(api, "add", ".")
    with chdir(api):
        world.agent().calibrate("Run the tests with scripts/check_all.sh, never bare pytest.")
        world.agent().calibrate("Never force-push to a shared branch.")
        world.agent().mistake(
            what_happened="Rounded the invoice total with floats.",
            pattern="floats",
            signal="a cent off",
            correction="Use Decimal.",
        )

    def brought(folder, text):
        return hook(world, folder, "prompted", {"text": text})

    testing = "run the tests with scripts/check_all.sh"
    assert ["bare pytest" in brought(folder, testing) for folder in (api, web)] == [True, False]
    assert "learned in api] Never force-push" in brought(web, "force-push this branch")
    assert "Correction: Use Decimal." in brought(web, "round the invoice total")
