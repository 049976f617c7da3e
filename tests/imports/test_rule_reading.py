"""Rule files as the clients read them, with no service."""

import fnmatch
import json
import random

import pytest

from substrate.home.loaded_rules import loaded_files, loaded_parts, users_rule_file
from substrate.home.rule_search import imports_in, with_imports
from substrate.imports.read.rule_files import rules_of_checkout
from substrate.model.records import Note
from substrate.model.rule_files import describes, scope_of
from substrate.triggers.globs import folder_in_scope, in_scope, is_literal, name_matches, path_matches
from tests.import_samples import write
from tests.imports.test_import_scope import repository


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "settings"))
    return tmp_path / "settings"


def scopes(checkout):
    return {rule.text: rule.scope for rule in rules_of_checkout(checkout)}


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ([], "a.py web/a.js", ""),
        (["web/**"], "web/a.js web/x/b.js", "a.js api/web/a.js webs/a.js"),
        (["*.md"], "README.md", "docs/a.md"),
        (["**/*.[jt]s"], "a.js x/b.ts", "a.cs"),
        (["[a-c]*.py", "x/[!a].py"], "b1.py x/b.py", "d.py x/a.py"),
        (["**/*.{py,pyi}", "!tests/**"], "a.py src/tests/a.pyi", "tests/t.py a.js"),
        (["!vendor/**"], "a.go", "vendor/a.go"),
        (["app/[id]/**"], "app/[id]/page.tsx", "app/[slug]/page.tsx"),
        (["!**"], "", "a.py web/a.js"),
    ],
)
def test_which_files_a_scope_holds(scope, inside, outside):
    assert [path for path in f"{inside} {outside}".split() if in_scope(scope, path)] == inside.split()


@pytest.mark.parametrize(
    ("scope", "folders"),
    [
        ([], ["", "web", "web/src", "api"]),
        (["web/**"], ["web", "web/src"]),
        (["web/**/*.ts"], ["web", "web/src"]),
        (["web"], ["web", "web/src"]),
        (["**/*.py"], ["", "web", "web/src", "api"]),
        (["**/*.py", "!web/**", "!**/*_test.py"], ["", "api"]),
        (["!**"], []),
    ],
)
def test_in_which_folders_a_scope_holds(scope, folders):
    assert [folder for folder in ("", "web", "web/src", "api") if folder_in_scope(scope, folder)] == folders


def test_classes_match_as_in_the_shell_and_brackets_still_match_themselves():
    chance = random.Random(7)
    for _ in range(3000):
        glob = "".join(chance.choices(["a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "[]a]", "[a-]"], k=3))
        name = "".join(chance.choices("abcd-", k=chance.randint(1, 4)))
        assert name_matches(glob, name) == fnmatch.fnmatchcase(name, glob), (glob, name)
    assert path_matches("app/[id]/page.tsx", "app/[id]/page.tsx")
    assert path_matches("app/[id]/page.tsx", "app/[id]/")
    assert (name_matches("[2024*", "[2024 photos"), is_literal("[ab].py")) == (True, False)


@pytest.mark.parametrize(
    ("fields", "scope"),
    [
        ({"ref": "CLAUDE.md"}, []),
        ({"ref": ".claude/CLAUDE.md"}, []),
        ({"ref": "docs/git.md"}, []),
        ({"ref": "web/AGENTS.md"}, ["web/**"]),
        ({"ref": "web/.github/copilot-instructions.md"}, ["web/**"]),
        ({"ref": "web/AGENTS.md", "paths": ["**"]}, []),
        ({"ref": "web/.claude/rules/a.md", "when": ["edit *.css", 'edit "a b/**"']}, ["web/*.css", "web/a b/**"]),
        ({"ref": ".cursor/rules/a.mdc", "when": ["edit *.ts"]}, ["**/*.ts"]),
        ({"ref": "web/AGENTS.md", "when": ["run npm"], "import_key": None}, ["web/**"]),
        ({"ref": "web/AGENTS.md", "kind": "fact"}, []),
    ],
)
def test_the_scope_of_a_stored_rule(fields, scope):
    assert scope_of(Note.model_construct(**{"kind": "instruction", "import_key": "k"} | fields)) == scope


def test_a_rule_has_the_scope_of_its_folder_its_front_matter_or_its_importer(tmp_path):
    files = {
        ".gitignore": "CLAUDE.local.md\nbuild/",
        "CLAUDE.md": "@docs/git.md\n\n- @docs/both.md\n- Root.",
        "CLAUDE.local.md": "Local.",
        "GEMINI.md": "Root.",
        "docs/git.md": "Git.",
        "docs/both.md": "Both.",
        "docs/web.md": "Imported below.",
        "docs/other.md": "Not imported.",
        "build/AGENTS.md": "Ignored.",
        "web/AGENTS.override.md": "Web.\n\n@../docs/web.md\n@../docs/both.md",
        "web/.claude/rules/css.md": "---\npaths: src/*.css\n---\nStyles.",
        ".claude/rules/a.md": "---\npaths: ['*.md', '[a-z]*.py', '!tests/**']\n---\nTop.",
        ".cursor/rules/a.mdc": "---\nglobs: [*.[jt]s, /Makefile]\n---\nAnywhere.",
        ".cursor/rules/b.mdc": "---\ndescription: For releases\nglobs:\nalwaysApply: false\n---\nChosen.",
        "shared/db.md": "---\npaths: db/**\n---\nLinked.",
    }
    shop = repository(tmp_path / "shop", files)
    (shop / ".claude/rules/shared").symlink_to("../../shared")
    (shop / "shared/loop").symlink_to(".")
    assert scopes(shop) == {
        **{text: [] for text in ("Root.", "Local.", "Git.", "Both.")},
        **{text: ["web/**"] for text in ("Web.", "Imported below.")},
        "Styles.": ["web/src/*.css"],
        "Top.": ["*.md", "[a-z]*.py", "!tests/**"],
        "Anywhere.": ["**/*.[jt]s", "Makefile"],
        "Chosen.": ["!**"],
        "Linked.": ["db/**"],
    }
    assert len(rules_of_checkout(shop)) == len(scopes(shop))


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("See @a.md, **@b_c.md** and @./d.md#top.\r\n- @e\\ f.md", ["a.md", "b_c.md", "./d.md", "e f.md"]),
        ("Write to ada@example.md, not `@a.md` or ``x ` @b.md``.", []),
        ("````\n```\n@a.md\n```\n````\n@b.md\n- ~~~\n  @c.md\n  ~~~\n<!-- @d.md -->", ["b.md"]),
        ("A stray ` tick.\n\n@a.md and `code`", ["a.md"]),
    ],
)
def test_what_an_import_is(text, paths):
    assert imports_in(text) == paths


def test_imports_go_four_deep_and_stay_in_the_checkout(tmp_path):
    chain = {f"{n}.md": f"@{n + 1}.md @CLAUDE.md" for n in range(1, 6)}
    top = "@1.md @../private.md @link.md @gone.md @package.json @types/node"
    shop = repository(tmp_path / "shop", chain | {"CLAUDE.md": top, "package.json": "{}"})
    (shop / "link.md").symlink_to(write(tmp_path, {"private.md": "Private."}) / "private.md")
    assert with_imports(str(shop), ["CLAUDE.md"]) == (
        ["CLAUDE.md", "1.md", "2.md", "3.md", "4.md"],
        [
            "CLAUDE.md: @../private.md was not followed, as it is outside the repository.",
            "CLAUDE.md: @link.md was not followed, as it is outside the repository.",
            "CLAUDE.md: @gone.md was not followed, as there is no such file.",
            "CLAUDE.md: @package.json was not followed, as it is not Markdown.",
            "4.md: @5.md was not followed, as imports go only 4 files deep.",
        ],
    )


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("- One.\n\n<claude-mem-context>\n# Recent\n\n- Never seed twice\n</claude-mem-context>\n- Two.", 2),
        ("- One.\n- Leave `<claude-mem-context>` and `</claude-mem-context>` alone.", 2),
        ("- One.\n<<<<<<< HEAD\n- Ours.\n||||||| base\n- Old.\n=======\n- Theirs.\n>>>>>>> feature\n- Two.", 2),
        ("- One.\n\n```\n<<<<<<< HEAD\n=======\n>>>>>>> x\n```\n\nTwo\n=======\nThree.", 3),
        ("<rules>\n\n- One.\n\n</rules>", 1),
    ],
)
def test_activity_logs_and_merge_conflicts_are_no_rules(tmp_path, text, rules):
    found = list(scopes(repository(tmp_path / "shop", {"AGENTS.md": text})))
    assert (found[0], len(found)) == ("One.", rules)


@pytest.mark.parametrize(
    ("text", "is_description"),
    [
        ("Build tool: mise", True),
        ("**Language**: Go 1.25 (see go.mod)", True),
        ("`cart.py` - totals and discounts", True),
        ("Run the tests: `make test`", True),
        ("`make lint`", True),
        ("Service: cart; Port: 8080; Owner: payments", True),
        ("Layout:\n```\nsrc/\n  app.py  # only the routes\n```", True),
        ("`src/` - the code\n- `src/db/` - queries", True),
        ("Never touch: `a.py`", False),
        ("Before a commit: `make lint`", False),
        ("`dist/` - don't edit", False),
        ("Errors: wrap them with their cause", False),
        ("Commits: Sign them", False),
        ("Run `make lint`.", False),
        ("Be terse.", False),
        ("Always write it so:\n```python\na = 1\n```", False),
        ("Не трогать: `a.py`", False),
    ],
)
def test_a_line_describes_by_its_form_and_in_doubt_is_a_rule(text, is_description):
    assert describes(text) == is_description
    assert not describes(text, "Forbidden")


@pytest.mark.parametrize(
    ("client", "folder", "present", "loaded"),
    [
        ("claude-code", "", "CLAUDE.md AGENTS.md web/CLAUDE.md", "CLAUDE.md web/CLAUDE.md"),
        ("claude-code", "web", "CLAUDE.md api/CLAUDE.md .claude/rules/a.md", "CLAUDE.md .claude/rules/a.md"),
        ("claude-code", "", "AGENTS.md web/AGENTS.md", "AGENTS.md web/AGENTS.md"),
        ("claude-code", "", "AGENTS.md CLAUDE.local.md", "CLAUDE.local.md"),
        ("codex", "", "AGENTS.md AGENTS.override.md web/AGENTS.md", "AGENTS.override.md"),
        ("codex", "web", "AGENTS.md web/AGENTS.md api/AGENTS.md", "AGENTS.md web/AGENTS.md"),
        ("gemini", "", "AGENTS.md GEMINI.md web/GEMINI.md", "GEMINI.md web/GEMINI.md"),
        ("opencode", "", "AGENTS.md CLAUDE.md web/CLAUDE.md", "AGENTS.md web/CLAUDE.md"),
        ("opencode", "", "CLAUDE.md", "CLAUDE.md"),
        ("cursor", "", "AGENTS.md .cursor/rules/a.md .cursor/rules/b.mdc", "AGENTS.md .cursor/rules/b.mdc"),
        ("copilot", "", "AGENTS.md GEMINI.md", "AGENTS.md"),
        ("another", "", "AGENTS.md", ""),
    ],
)
def test_which_files_a_client_loads(tmp_path, client, folder, present, loaded):
    shop = repository(tmp_path / "shop", dict.fromkeys(present.split(), "A rule."))
    assert loaded_files(client, str(shop), str(shop / folder)) == set(loaded.split())


def test_a_client_loads_what_it_imports_links_to_or_is_set_to_read(tmp_path, settings):
    shop = repository(tmp_path / "shop", {"AGENTS.md": "@docs/a.md", "docs/a.md": "A.", "old/CLAUDE.md": "Old."})
    (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    chosen = {"claudeMdExcludes": ["**/old/**"], "context": {"fileName": ["AGENTS.md"]}}
    write(shop, dict.fromkeys([".claude/settings.json", ".gemini/settings.json"], json.dumps(chosen)))
    for client in ("claude-code", "gemini"):
        assert loaded_files(client, str(shop), "") == {"AGENTS.md", "docs/a.md"}
    assert loaded_files("codex", str(shop), "") == {"AGENTS.md"}
    write(settings, {"AGENTS.md": "Mine.", "AGENTS.override.md": "For now."})
    assert users_rule_file("codex") == str(settings / "AGENTS.override.md")


def test_codex_stops_when_its_room_is_used_up(tmp_path, settings):
    shop = repository(tmp_path / "shop", {"AGENTS.md": "x" * 30_000, "web/AGENTS.md": "x" * 5000})
    assert loaded_parts("codex", str(shop), "web") == {"AGENTS.md": None, "web/AGENTS.md": 2768}
    assert loaded_files("codex", str(shop), "web") == {"AGENTS.md"}
    write(settings, {"config.toml": "project_doc_max_bytes = 65536"})
    assert loaded_files("codex", str(shop), "web") == {"AGENTS.md", "web/AGENTS.md"}
