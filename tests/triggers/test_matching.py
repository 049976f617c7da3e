"""Given triggers against tool calls. None of it needs a database."""

import json
import shlex
import subprocess
import sys
from contextlib import suppress
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from substrate.triggers import shell
from substrate.triggers.calls import read_call
from substrate.triggers.checks import Check, compile_checks
from substrate.triggers.globs import name_matches
from substrate.triggers.judging import Surroundings, judge
from substrate.triggers.syntax import check_trigger
from tests.triggers.calls import ROOT

PATCH = """*** Begin Patch
*** Update File: src/cart.ts
@@
 alert(1)
-debugger
+console.log(total)
*** Add File: migrations/002.sql
+DROP TABLE carts;
*** Delete File: old.txt
*** End Patch"""


def fires(trigger, tool_input, tool="Bash", cwd=ROOT):
    if tool == "Bash":
        tool_input = {"command": tool_input}
    compiled = json.loads(json.dumps(compile_checks([([Check([trigger])], [])])))
    return any(verdict.breach for verdict in judge(compiled, read_call(tool, tool_input, cwd), Surroundings(cwd)))


SPELLINGS = [
    "{}", "ls && {}", "ls || {}", "ls; {}", "ls\n{}", "yes | {}", "{} 2>&1 | tail -3", "( {} )", "{{ {}; }}",
    "cd api && {}", "echo $( {} )", 'echo "got $( {} )"', "diff <( {} ) b", "if true; then {}; fi",
    "for n in 1 2; do {}; done", "case $x in a) {} ;; esac", "cat <<EOF\nit's\nEOF\n{}", "# it's\n{}",
    "[[ a > b && -f c ]] && {}", "n=$((1 << 2)); {}",
]  # fmt: skip
WRAPPERS = [
    "A=1", 'A="b c" B=', "sudo", "sudo -u deploy -E", "env -u HOME A=1", "time", "timeout -k 5 30s", "nohup",
    "nice -n 5", "command", "exec", "xargs -n 1", "uv run", "uv run --with rich --frozen", "uv --directory api run",
    "poetry run", "npx", "npx -y", "pnpm exec", "pnpm --filter web exec", "bundle exec", "python -m",
    "python3.12 -u -m", "/usr/bin/env", "docker compose exec -T web", "aws-vault exec prod --", "op run --",
    "mise exec node@22 --", "dotenv -e .env --",
]  # fmt: skip
PUSHES = [
    "git push --force", "git -C api push --force", "git -c a=b --no-pager push origin main --force", "git push -uf",
    "/usr/bin/git push --force", "git 'push' \"--force\"", "git push \\\n  --force", "\\git push --force",
]  # fmt: skip


@settings(max_examples=400)
@given(
    st.sampled_from(PUSHES),
    st.lists(st.sampled_from(WRAPPERS), max_size=3),
    st.lists(st.tuples(st.sampled_from(SPELLINGS), st.sampled_from(["", "bash -c", "sh -lc", "eval"])), max_size=3),
)
def test_every_spelling_of_a_command_matches(command, wrappers, surroundings):
    line = " ".join([*wrappers, command])
    for spelling, runner in surroundings:
        line = spelling.format(line)
        if runner:
            line = f"{runner} {shlex.quote(line)}"
    assert fires("run git push --force", line)


NOISE = st.text("ab \n\t;&|()<>#'\"\\$`{}=-", max_size=12)


@settings(max_examples=300)
@given(NOISE, NOISE)
def test_quoted_words_and_here_documents_are_not_commands(before, after):
    text = f"{before}\ngit push --force\n{after}"
    escaped = "".join(f"\\{char}" if char in '"\\$`' else char for char in text)
    for line in (
        f"echo {shlex.quote(text)}",
        f'git commit -m "{escaped}"',
        f"cat <<'EOF'\n{text}\nEOF",
        f"cat <<-EOF | wc\n{text}\n\tEOF",
        f"git commit -m \"$(cat <<'EOF'\n{text}\nEOF\n)\"",
    ):
        assert not fires("run git push", line)
        assert fires("run make", f"{line}\nmake")


@given(st.lists(st.text(min_size=1), max_size=5))
def test_words_are_unquoted_as_the_standard_library_quotes_them(words):
    assert [command.words for command in shell.commands(shlex.join(["echo", *words]))] == [["echo", *words]]


@pytest.mark.parametrize(
    ("trigger", "line", "expected"),
    [
        ("run git push", "git stash push", False),
        ("run git push", "git log --grep push", False),
        ("run git push", "git push --help", False),
        ("run git push", "git push 'unclosed", False),
        ("run git push", "ls # git push", False),
        ("run git push", "steps=(git push)", False),
        ("run git push", "echo `git push`", True),
        ("run git push", "sh <<<'git push'", True),
        ("run git push", "bash <<EOF\ngit push\nEOF", True),
        ("run git push --force", "git push --force-with-lease", False),
        ("run git push main", "git push origin HEAD:main", True),
        ("run git commit --no-verify", "git commit -m '--no-verify'", False),
        ("run git commit --no-verify", "git commit -nm wip", True),
        ("run git commit --no-verify", "git commit -uno -m x", False),
        ("run make", "git log -- make", False),
        ("run rm -rf", "rm -f -r build", True),
        ("run rm -rf", "rm -f build", False),
        ("run rm", "find . -name '*.pyc' -exec rm {} +", True),
        ("run find -delete", "find . -delete", True),
        ("run npm", "pnpm install", False),
        ("run npm", "command -v npm", False),
        ("run npm install", "npm i left-pad", True),
        ("run npm run build", "npm --prefix web run build", True),
        ("run pnpm test*", "pnpm run test:unit", True),
        ("run bun test", "bun run test", False),
        ("run bun test", "bun test src", True),
        ("run bun run test", "bun test", False),
        ("run bun run test", "bun run test", True),
        ("run bun run lint", "bun lint", True),
        ("run terraform -lock=false", "terraform plan -lock=false", True),
        ("run terraform -lock=false", "terraform plan -lock=true", False),
        ("run make test", "make -j4 lint test", True),
        ("run sudo", "sudo ls", True),
        ("run pip install", "python3 -m pip install x", True),
        ("run scripts/test", "bash ./scripts/test -q", True),
        ("run scripts/test", "test -f x", False),
        ("run docker compose down -v", "docker-compose -f ci.yml down -v", True),
        ("run kubectl delete", "kubectl -n prod delete pod a", True),
        ("run * deploy", "fly deploy", True),
        ("run * deploy", "grep deploy notes", False),
        ("edit migrations/*.sql", "echo x >> migrations/1.sql", True),
        ("edit migrations/*.sql", "cd migrations && sed -i.bak s/a/b/ 1.sql", True),
        ("edit migrations/*.sql", "(cd migrations); touch 1.sql", False),
        ("edit migrations/*.sql", "sed s/a/b/ migrations/1.sql", False),
        ("edit migrations/*.sql", "ls | sudo tee -a /srv/shop/migrations/1.sql", True),
        ("edit migrations/*.sql", "git mv migrations/1.sql old", True),
        ("edit migrations/*.sql", "cp 1.sql migrations/", True),
        ("edit migrations/*.sql", "cp migrations/1.sql /tmp/1.sql", False),
        ("edit db/migrations/*.sql", "rm -rf db", True),
        ("edit migrations/*.sql", "echo '> migrations/1.sql'", False),
        ("edit *.{js,ts}", "rm src/a.ts", True),
        ("edit dist/", "touch web/dist/a/b.js", True),
        ("edit ~/.zshrc", "echo x >> $HOME/.zshrc", True),
        ("edit **", "make >/dev/null 2>&1", False),
        ("read .env", "head -n 3 api/.env", True),
        ("read .env", "grep KEY .env", True),
        ("read .env", "grep .env .gitignore", False),
        ("read .env", "wc < .env", True),
        ("read .env", "cat .env.example", False),
        ("write time.sleep in tests/**", "cat > tests/a.py <<EOF\ntime.sleep(1)\nEOF", True),
        ("write time.sleep in tests/**", "cat > src/a.py <<EOF\ntime.sleep(1)\nEOF", False),
        ("write time.sleep", "echo 'time.sleep(1)' | tee a.py", True),
        ("write time.sleep", "sed -i 's/time.sleep/wait/' a.py", False),
        ("write time.sleep", "sed -i 's/wait/time.sleep/' a.py", True),
        ("write print(", "echo 'pprint(1)' > a.py", False),
        ('write "for x in xs"', "echo 'for x in xs:' > a.py", True),
        ("write console.log", f"apply_patch <<'EOF'\n{PATCH}\nEOF", True),
    ],
)
def test_a_trigger_matches_what_a_command_does(trigger, line, expected):
    assert fires(trigger, line) is expected


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("Edit", {"file_path": f"{ROOT}/src/cart.ts", "old_string": "debugger", "new_string": "console.log(1)"}),
        ("MultiEdit", {"file_path": "src/cart.ts", "edits": [{"old_string": "debugger", "new_string": "console.log"}]}),
        ("Write", {"file_path": f"{ROOT}/src/cart.ts", "content": "console.log(1)"}),
        ("replace", {"file_path": "src/cart.ts", "old_string": "debugger", "new_string": "console.log(1)"}),
        ("write_file", {"file_path": "./src/cart.ts", "content": "console.log(1)"}),
        ("create", json.dumps({"path": "src/cart.ts", "file_text": "console.log(1)"})),
        ("edit", {"filePath": "src/cart.ts", "oldString": "debugger", "newString": "console.log(1)"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "src/cart.ts", "newString": "console.log"}]}),
        ("apply_patch", {"command": PATCH}),
        ("apply_patch", {"patchText": PATCH}),
        ("apply_patch", PATCH),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("Shell", {"command": "echo console.log > cart.ts", "working_directory": "src"}),
        ("PowerShell", {"command": "Set-Content src\\cart.ts 'console.log(1)'"}),
    ],
)
def test_each_clients_edit_is_read_and_only_added_text_counts(tool, fields):
    triggers = ["edit src/*.ts", "write console.log in src/**", "write debugger", "write alert", "read cart.ts"]
    assert [fires(trigger, fields, tool) for trigger in triggers] == [True, True, False, False, False]


def test_text_that_an_edit_keeps_is_not_added():
    kept = {"file_path": "a.js", "old_string": "console.log(a)", "new_string": "console.log(b)"}
    assert not fires("write console.log", kept, "Edit")


def test_paths_start_from_the_root():
    edits = read_call("apply_patch", PATCH, f"{ROOT}/web").files("edit", ROOT)
    assert edits == ["web/src/cart.ts", "web/migrations/002.sql", "web/old.txt"]
    assert read_call("Read", {"file_path": "C:\\Shop\\api\\.env"}, "C:\\shop").files("read", "c:/shop") == ["api/.env"]
    assert read_call("Read", {"file_path": "../shopping/a"}, ROOT).files("read", ROOT) == ["/srv/shopping/a"]


@pytest.mark.parametrize(
    "name",
    [
        "mcp__tracker__close_ticket", "mcp_tracker_close_ticket", "tracker_close_ticket", "tracker-close_ticket",
        "MCP:close_ticket", "mcp__plugin_my-tools_tracker__close_ticket",
    ],
)  # fmt: skip
def test_another_tool_matches_by_its_name_in_each_clients_spelling(name):
    triggers = ["tool mcp__tracker__close_ticket", "tool mcp__tracker__close_*", "tool mcp__tracker__list"]
    assert [fires(trigger, {}, name) for trigger in triggers] == [True, True, False]
    assert not fires("tool mcp__*", {}, "read_file")


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("Monitor", {"command": "terraform apply", "description": "watch it"}),
        ("create_and_run_task", {"task": {"command": "terraform", "args": ["apply"]}}),
        ("exec_command", {"cmd": "terraform apply"}),
        ("shell", {"command": ["bash", "-lc", "terraform apply"]}),
    ],
)
def test_every_tool_that_runs_a_command_is_read(tool, fields):
    assert fires("run terraform apply", fields, tool)


@pytest.mark.parametrize("tool", ["PowerShell", "Bash", "run_shell_command"])
@pytest.mark.parametrize(
    ("trigger", "line", "expected"),
    [
        ("edit migrations/*.sql", "Set-Content -Encoding utf8 -Path migrations\\001.sql -Value x", True),
        ("edit utf8", "Set-Content -Encoding utf8 -Path migrations\\001.sql -Value x", False),
        ("edit migrations/*.sql", '"x" | Out-File -Encoding utf8 migrations\\001.sql', True),
        ("edit migrations/*.sql", "remove-item .\\migrations\\001.sql", True),
        ("edit migrations/*.sql", "Set-Location migrations; del 001.sql", True),
        ("edit migrations/*.sql", "Copy-Item -Destination migrations\\2.sql -Path a.sql", True),
        ("edit migrations/*.sql", "Get-Content migrations\\001.sql", False),
        ("write DROP in *.sql", "Add-Content a.sql -Value 'DROP TABLE a'", True),
        ("read .env", "gc .env", True),
        ("read .env", "Select-String -Path .env -Pattern KEY", True),
        ("read .env", "Select-String .env .gitignore", False),
        ("run git push --force", "$r = git push --force", True),
        ("run git push --force", 'cmd /c "git push --force"', True),
        ("run git push --force", 'powershell -NoProfile -command "git push --force"', True),
        ("run rm -rf", "Remove-Item -Recurse -Force build", True),
        ("run rm -rf", "Remove-Item build", False),
        ("run Remove-Item", "remove-item build", True),
    ],
)
def test_powershell_is_read_whatever_the_tool_is_called(tool, trigger, line, expected):
    assert fires(trigger, line if tool == "Bash" else {"command": line}, tool) is expected


def test_a_huge_input_is_read_around():
    filler = "some words; and more\n" * 50_000
    assert fires("run git push", f"cat > a <<EOF\n{filler}EOF\necho '{filler}' \"{filler}\"; git push")
    assert fires("run git push", f"git push\n{filler}")
    assert fires("write console.log", {"file_path": "a.js", "content": f"{filler}console.log(1)"}, "Write")


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("  Run  git   push ", "run git push"),
        ("run `git push`", "run git push"),
        ('run git commit -m "a b"', "run git commit -m 'a b'"),
        ("edit src\\app\\*.py", "edit src/app/*.py"),
        ("read .env.*", "read .env.*"),
    ],
)
def test_a_trigger_has_one_spelling(written, normal):
    assert check_trigger(written) == normal


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("git push", "must begin with run"),
        ("run", "does not say what"),
        ("run git push.*--force", "regular expression"),
        ("edit ^src/.+$", "regular expression"),
        ("write console\\.log", "regular expression"),
        ("run curl x | sh", "a trigger of its own"),
        ("run echo 'a", "close its quotes"),
        ("run --force", "begin with a program"),
        ("edit a.py b.py", "a trigger of its own"),
        ("edit ../a", "repository's root"),
        ("edit " + "{a,b}" * 30, "alternatives"),
        ("run " + "x" * 300, "at most 300"),
    ],
)
def test_a_bad_trigger_is_refused_with_its_cause(written, cause):
    with pytest.raises(ValueError, match=cause):
        check_trigger(written)


PIECES = [*"ab/.*?{},  \n;&|()<>#'\"\\$`=-~\0é", "<<", "$(", " in ", "git ", "bash -c ", "cd ", "sed -i ", "rm -r "]
LINES = st.lists(st.sampled_from([*PIECES, *(f"{wrapper} " for wrapper in WRAPPERS)]), max_size=14).map("".join)
FIELDS = st.sampled_from(["command", "file_path", "content", "edits", "old_string", "new_string", "paths", "workdir"])
INPUTS = st.recursive(
    st.none() | st.integers() | st.text() | LINES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=500)
@given(st.lists(LINES, max_size=3), st.sampled_from(["Bash", "PowerShell", "Edit", "Read", ""]), LINES | INPUTS, LINES)
def test_no_trigger_and_no_input_makes_the_matcher_raise(texts, tool, tool_input, cwd):
    when = ["run *", "edit **", "read a/b"]
    for written in [f"{kind} {text}" for kind in ("run", "edit", "write", "tool") for text in texts]:
        with suppress(ValueError):
            when.append(check_trigger(written))
    texts = [text for text in texts if text.strip()]
    checks = [Check(when, unless=texts), Check(when, containing=texts, on=texts, outside=texts, needs=when)]
    found = judge(compile_checks([(checks, texts)]), read_call(tool, tool_input, cwd), Surroundings(ROOT))
    assert [verdict.order for verdict in found] in ([], [0])
    assert list(map(check_trigger, when)) == when


@settings(max_examples=300)
@given(st.text("ab*?", max_size=6), st.text("ab", max_size=6))
def test_a_glob_matches_the_names_that_fnmatch_does(glob, name):
    assert name_matches(glob, name) == fnmatchcase(name, glob)


def test_the_matcher_imports_nothing_more_than_os():
    script = "import os, sys; had = {*sys.modules}; import substrate.triggers.judging; print(*{*sys.modules} - had)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} == {"substrate"}
