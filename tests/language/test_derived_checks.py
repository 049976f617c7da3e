"""Checks from an order's own words. None of it needs a database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from substrate.language.derived_checks import derive
from substrate.language.literals import catalogue, own_names
from substrate.triggers.faults import require_sound
from substrate.triggers.syntax import check_trigger
from tests.triggers.calls import verdict


def pauses(order, call, heading=None, from_a_file=False, **surroundings):
    return verdict(derive(order, heading, from_a_file=from_a_file), call, **surroundings) not in (None, "followed")


ORDERS = [
    ("use pnpm, not npm", "npm install", "pnpm install"),
    ("Use yarn for installs", "npm install", "yarn install"),
    ("We use pnpm here; npm breaks the lockfile.", "npm i left-pad", "pnpm add left-pad"),
    ("ONLY use uv, NEVER pip", "python -m pip install x", "uv pip install x"),
    ("Run tests with scripts/test, never bare pytest.", "pytest -x", "scripts/test"),
    ("Use `poetry run pytest`, never plain `pytest`", "pytest", "poetry run pytest -x"),
    ("Always use `uv run pytest`", "pytest", "uv run pytest -x"),
    ("Don't run `bun test`; use `bun run test`", "bun test", "bun run test"),
    ("Use rg instead of grep", "grep -r x .", "rg x"),
    ("Don't use `cat` or `sed -i`", "sed -i s/a/b/ x", "sed s/a/b/ x"),
    ("check with me before you deploy", "./deploy.sh prod", "cat deploy.sh"),
    ("Never force-push to a shared branch.", "git push origin +main", "git push"),
    ("Never force push; use --force-with-lease", "git push -f", "git push --force-with-lease"),
    ("Never push directly to main", "git push origin main", "git push origin topic"),
    ("NO co-authored-by trailers, ever", "git commit -m 'a\n\nCo-Authored-By: b'", "git commit -m 'Fix typo'"),
    ('Never put "WIP" in commit messages', "git commit -m 'WIP cart'", "git commit -m 'Swipe to delete'"),
    ("Never use --no-verify", "git commit -nm x", "git commit -uno -m x"),
    ("never run git add -A or git add .", "git add .", "git add a.py"),
    ("Never run `helm upgrade` without `--atomic`", "helm upgrade a b", "helm upgrade --atomic a b"),
    ("Always pass `--frozen` to `uv sync`", "uv sync", "uv sync --frozen"),
    ("When running pytest, always set TZ=UTC", "pytest", "export TZ=UTC && pytest"),
    ("Always commit with -s", "git commit -m a-s", "git commit -sm x"),
    ("run the linter before committing", "git commit -m x", "ruff check . && git commit -m x"),
    ("Before you push, run `make fmt` and `make test`.", "make fmt; git push", "make fmt test; git push"),
    ("Never run terraform apply without running terraform plan first", "terraform apply", "terraform plan"),
    ("Never stage `notes.txt`", "git add notes.txt", "git add a.txt"),
    ("Never read the .env file", "cat .env", "cat .env.example"),
    ("Do not edit files in vendor/", ("vendor/a/b.go", "x"), "cat vendor/a/b.go"),
    ("Never edit generated.py by hand.", ("src/generated.py", "x"), ("src/a.py", "x")),
    ("Never edit `.snap` files", ("mail/a.snap", "x"), ("mail/a.txt", "x")),
    ("Don't use time.sleep in tests", ("tests/a.py", "time.sleep(1)"), ("src/a.py", "time.sleep(1)")),
    ("No `unwrap()` outside tests", ("src/a.rs", "a.unwrap()"), ("tests/a.rs", "a.unwrap()")),
    ("Use `clock.utc()` instead of `clock.local()`", ("a.py", "clock.local()"), ("NOTES.md", "clock.local()")),
    ("Leave wire_gen.go alone", ("api/wire_gen.go", "x"), ("api/wire.go", "x")),
    ("No print calls in src/", ("src/a.py", "print(1)"), "cat src/a.py"),
    ("Never read .tfstate files", "cat prod.tfstate", "cat main.tf"),
    ("Never use `any`", ("a.ts", "let a: any"), ("a.ts", "// any of them")),
]


@pytest.mark.parametrize(("order", "breach", "obedience"), ORDERS)
def test_a_plain_order_pauses_its_breach_and_not_the_call_that_obeys(order, breach, obedience):
    assert (pauses(order, breach), pauses(order, obedience)) == (True, False)


@pytest.mark.parametrize(
    "order",
    [
        "", "write clean code", "Build tool: mise", "Format: `uv run --frozen ruff format .`", "Don't use sarcasm.",
        "Feel free to push without asking.", "Never commit to a deadline without asking me.", "Do not make things up",
        "`make test-smoke` - the quick checks", "See `docs/style.md` for naming rules", "Always pass `--frozen`",
        "Never run `terraform apply` without a saved plan", "Never use `eval()` on what a user typed",
        "Never use `exit()`. The exception is the entry point.",
        "Avoid `sleep()` unless nothing else works", "Wrap each COMMIT in a retry",
        "Never reformat, for example `a.py`",
    ],
)  # fmt: skip
def test_any_other_order_gets_no_check(order):
    assert derive(order) == derive(order, from_a_file=True) == []


def test_a_rule_file_is_read_more_warily_than_a_correction():
    order = "Never commit unless I ask you to."
    assert (pauses(order, "git commit"), pauses(order, "git commit", from_a_file=True)) == (True, False)
    for text, heading in [
        ("Never use `print()`", "In the server"),
        ("In handlers, never call `panic()`", None),
        ("Strategy: manual; Main branch: unchanged (no commits)", None),
    ]:
        assert derive(text, heading, from_a_file=True) == []
    step = ("Lint: `make lint`", "git commit -m x", "Before every commit (required)", True)
    assert pauses(*step, after=[("a.go", "x")])
    assert not pauses(*step, after=[("README.md", "x")])
    assert not pauses(*step, after=[("a.go", "x"), "golangci-lint run"])


def test_a_step_after_a_change_is_owed_at_the_end_of_the_turn():
    order = "Run `make proto` after changing `*.proto`."
    assert pauses(order, "finish", after=[("api/a.proto", "x")])
    assert not pauses(order, "finish", after=[("api/a.go", "x")])


def test_the_catalogue_holds_only_triggers_in_their_normal_spelling():
    every = [each for act in catalogue().acts.values() for each in act.when]
    every += [each for step in catalogue().steps.values() for each in step.triggers()]
    assert [check_trigger(trigger) for trigger in every] == every


PIECES = [*"`'\"()<>{}*.,:;/-\n  §1", "```", *" ".join(order for order, _, _ in ORDERS).replace(" ", " \0").split("\0")]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@settings(max_examples=1500)
@given(
    st.sampled_from(["", "Never ", "Never use ", "Always run ", "Do not edit "]),
    TEXTS,
    st.none() | TEXTS,
    st.booleans(),
)
def test_any_text_gives_only_checks_that_a_person_could_give(opening, text, heading, from_a_file):
    for check in derive(opening + text, heading, from_a_file=from_a_file):
        assert [check_trigger(trigger) for trigger in check.when] == check.when
        require_sound(check)
        assert verdict([check], "true") is None or check.when[0].startswith("run")


def test_own_names_are_relative_paths_scripts_and_symbols():
    order = "Run `./scripts/seed.sh --fast`, keep src/db.py small, call `load_cart()`; not /etc/hosts or `npm`"
    assert own_names(order) == ["scripts/seed.sh", "src/db.py", "load_cart"]
