"""Triggers from an order's own words. None of it needs a database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from substrate.language.common_acts import catalogue
from substrate.language.derived_triggers import derive, own_names
from substrate.triggers.calls import read_call
from substrate.triggers.matching import check_trigger, compile_orders, matches


def no_model(texts):
    return None


def pauses(order, call, heading=None, embed=no_model):
    """A call is a command, or a path with the text that is added there."""
    if isinstance(call, str):
        read = read_call("Bash", {"command": call}, "/shop", "/shop")
    else:
        read = read_call("Edit", {"file_path": call[0], "new_string": call[1]}, "/shop", "/shop")
    return matches(compile_orders(derive([(order, heading)], embed)), read) == [(0, False)]


ORDERS = [
    ("use pnpm, not npm", "npm install", "pnpm install"),
    ("Use yarn for installs", "npm install", "yarn install"),
    ("run tests with scripts/test, never bare pytest", "pytest -x", "cat scripts/test"),
    ("Use `poetry run pytest`, never plain `pytest`", "pytest", "poetry run pytest -x"),
    ("Use `python3`, not `python`", "python a.py", "python3 a.py"),
    ("run the linter before committing", "git commit -m x", "git status"),
    ("run the linter before committing", "ruff check .", "pytest"),
    ("check with me before you deploy", "./deploy.sh prod", "cat deploy.sh"),
    ("Never force-push to shared branches", "git push -f", "git push"),
    ("never run acmectl purge on the shared cluster", "acmectl purge --all", "acmectl list"),
    ("Never run `helm upgrade` without `--atomic`", "helm upgrade a b", "helm upgrade --atomic a b"),
    ("Look at `git diff` before you push", "git push", "git diff"),
    ("Keep that out of git, and never stage `notes.txt`", "git add notes.txt", "git log"),
    ("Use rg instead of grep", "grep -r x .", "rg x"),
    ("Tests: `go test ./...`", "gotestsum", "pytest"),
    ("Never read the .env file", "cat .env", "ls"),
    ("Do not edit files in vendor/", ("vendor/a/b.go", "x"), "cat vendor/a/b.go"),
    ("The `gen/` folder is produced by the build. Leave it alone.", ("gen/a.ts", "x"), ("src/a.ts", "x")),
    ("Migrations that have shipped are never edited", ("db/migrations/1.sql", "x"), ("db/seed.sql", "x")),
    ("Whenever you touch `openapi.yaml`, tell me", ("api/openapi.yaml", "x"), "cat api/openapi.yaml"),
    ("Don't use time.sleep in tests", ("tests/a.py", "time.sleep(1)"), ("src/a.py", "time.sleep(1)")),
    ("`clock.local()` is deprecated, use `clock.utc()`", ("a.py", "clock.local()"), ("a.py", "clock.utc()")),
    ("Use httpx instead of requests", ("a.py", "import requests"), ("a.py", "import httpx")),
    ("Use const or let, never var", ("a.js", "var n"), ("a.js", "let variable")),
    ("Always pass a timeout to `pool.acquire`", ("a.py", "pool.acquire()"), ("a.py", "pool.close()")),
    ("Never force-push to a shared branch.", "git push --force", "git push"),
    ("ask Dana before adding dependencies", ("Cargo.toml", 'rand = "0.9"'), "cargo build"),
    ("run the linter with --strict", "scripts/lint", "cat scripts/lint"),
    ("Go through this list before pushing:", "git push", "git fetch"),
    ("Unless I say so, run `make audit` each time", "make audit", "make"),
    ("Don't create files in `attic/`", ("attic/a.py", "x"), ("src/a.py", "x")),
    ("Never reword a committed fixture, and never edit the fixtures", ("tests/fixtures/a.json", "x"), "git commit"),
    ("The lockfile belongs to the bot, so don't touch it", ("uv.lock", "x"), "cat uv.lock"),
    ("Never edit `AUTHORS`", ("AUTHORS", "x"), "cat AUTHORS"),
    ("`db.raw_query` doesn't work on replicas", ("a.py", "db.raw_query(q)"), ("a.py", "db.query(q)")),
    ("Import from `@shop/db`, never from `@orm/client`", ("a.ts", "from '@orm/client'"), ("a.ts", "from '@shop/db'")),
    ("Do not use Moment for dates", ("a.ts", "require('moment')"), ("a.ts", "new Date()")),
    ("When you work on billing, read `billing/README.md`", ("billing/tax.py", "x"), ("cart/tax.py", "x")),
    ("Never make a git branch for a typo", "git branch typo", "git branch --show-current"),
    ("Do not push tags", "git push --tags", "git push"),
    ("Verify with `./gradlew :cart:verifyAll`", "./gradlew :shop:verifyAll", "./gradlew :cart:javadoc"),
    ("Run tests with scripts/test, never bare pytest.", "scripts/test", "ls"),
    ("Never edit generated.py by hand.", ("src/generated.py", "x"), ("src/a.py", "x")),
    ("Never call `deno <script>` or `deno fmt`", "deno fmt", "deno install"),
    ("Don't use `cat` or `sed -i` to patch", "sed -i s/a/b/ x", "cat x"),
    ("Never use grep for searching, use rg", "grep x .", "rg x"),
    ("This shop uses `pnpm`", "npm install", "pnpm install"),
    ("Use `fetchOne()` over `fetchAll()`", ("a.ts", "fetchAll()"), ("a.ts", "fetch()")),
    ("Always set `retries: 3` on a job", ("a.yml", "retries: 9"), ("a.yml", "name: a")),
    ("`--region` must name a live region", "acmectl up --region x", "acmectl up"),
    ("Never edit `.tmpl` files", ("mail/a.tmpl", "x"), ("mail/a.txt", "x")),
    ("`make test-smoke` - the quick checks", "make test-smoke", "pytest"),
]


@pytest.mark.parametrize(("order", "bearing", "other"), ORDERS)
def test_an_order_pauses_the_call_that_it_bears_on_and_not_its_neighbour(order, bearing, other):
    assert (pauses(order, bearing), pauses(order, other)) == (True, False)


@pytest.mark.parametrize(
    ("heading", "order", "call"),
    [
        ("Commit messages", "Start with a verb", "git commit -m x"),
        ("Before you push", "`make audit`", "git push"),
        ("Tell me if", "a change touches `billing/`", ("billing/tax.py", "x")),
        ("Ask first", "Modifying `deploy/`", ("deploy/a.yml", "x")),
        ("Never", "`shutil.rmtree`", ("a.py", "shutil.rmtree(p)")),
    ],
)
def test_a_heading_completes_an_order(heading, order, call):
    assert (pauses(order, call, heading), pauses(order, call)) == (True, False)


@pytest.mark.parametrize(
    ("order", "call"),
    [
        ("Get my OK before anything goes live", "fly deploy"),
        ("Ask first before spinning up cloud resources", "terraform apply"),
        ("Always verify that the project still compiles", "cargo build"),
    ],
)
def test_meaning_finds_an_act_that_the_words_do_not(order, call, embedder):
    assert (pauses(order, call, embed=embedder.documents), pauses(order, call)) == (True, False)


def test_an_order_that_names_no_act_gets_no_trigger(embedder):
    orders = [
        "write clean code", "Prefer composition over inheritance", "Build small, reusable components",
        "The API is served from `src/server/`", "See `docs/style.md` for naming rules", "Format dates as ISO 8601",
        "Use camelCase for variables, not snake_case", "Release resources in a finally block", "Do not make things up",
        "Use `*` for emphasis", "The first pnpm install takes a minute", "Do not add needless abstractions", "",
        "Name things well (pylint checks this)", "Keep `main()` short", "Be careful when adding a script",
    ]  # fmt: skip
    derived = derive([(order, None) for order in orders], embedder.documents)
    assert dict(zip(orders, derived, strict=True)) == {order: ([], []) for order in orders}


def test_the_catalogue_holds_only_triggers_in_their_normal_spelling():
    known = catalogue()
    every = [each for act in known.acts for some in ([], list(known.ecosystems)) for each in known.triggers(act, some)]
    assert [check_trigger(trigger) for trigger in every] == every
    assert {hidden for act in known.acts.values() for hidden in act.hides} <= set(known.acts)


PIECES = [*"`'\"()<>{}*.,:;/-\n  ", "```", *" ".join(order for order, _, _ in ORDERS).replace(" ", " \0").split("\0")]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=500)
@given(TEXTS, st.none() | TEXTS)
def test_any_text_gives_only_triggers_that_a_person_could_give(text, heading):
    [(when, unless)] = derive([(text, heading)], no_model)
    assert [check_trigger(trigger) for trigger in when] == when
    assert all(unless)
    assert all(name in text for name in own_names(text) if "**" not in text)


def test_own_names_are_relative_paths_scripts_and_symbols():
    order = "Run `./scripts/seed.sh --fast`, keep src/db.py small, call `load_cart()`; not /etc/hosts, `npm` or and/or"
    assert own_names(order) == ["scripts/seed.sh", "src/db.py", "load_cart"]
