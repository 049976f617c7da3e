"""The tutorial's commands, typed into one bash, give the output that the page shows."""

import os
import re
import subprocess
from pathlib import Path

from tests.support import COMMAND, ROOT

END = "-- the command ended with "
ID = r"\b[a-f][0-9a-f]{7}(?:[0-9a-f]{8})?\b"
VARYING = {r"\d{4}-\d\d-\d\d": "DATE", r"\d\d:\d\d": "TIME", r"\b[01]\.\d\d\b": "SCORE"}


def steps(name):
    """Each command of the page's console blocks, with the output under it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.MULTILINE)


def steady(text):
    for varying, word in VARYING.items():
        text = re.sub(varying, word, text)
    return text


def shows(shown, output, ids):
    """Whether the output is what is shown. `ids` learns which real id each of the page's stands for."""
    pattern = re.escape(steady(shown).strip("\n")).replace("…\\\n", "…").replace("\\\n…", "…").replace("…", ".*")
    match = re.fullmatch(re.sub(ID, "([0-9a-f]+)", pattern), steady(output).strip("\n"), re.DOTALL)
    if not match:
        return False
    pairs = zip(re.findall(ID, shown), match.groups(), strict=True)
    return all(ids.setdefault(ours[:8], real).startswith(real) for ours, real in pairs)


def typed(bash, command):
    bash.stdin.write(f"{{ {command}\n}} </dev/null; echo {END}$?\n")
    bash.stdin.flush()
    lines = []
    for line in bash.stdout:
        if line.startswith(END):
            return "".join(lines), int(line.removeprefix(END))
        lines.append(line)
    raise AssertionError(f"bash ended at {command}")


def test_the_tutorial_and_the_readme_show_real_output(shell, tmp_path):
    # Other tests share the database, so the scratch identity takes the fixture's name.
    identity = shell.variables["SUBSTRATE_IDENTITY"]
    environment = shell.environment | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["TZ"] = "UTC"
    ids, outputs, wrong = {}, {}, []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(["bash"], env=environment, cwd=tmp_path, **pipes) as bash:
        for command, shown in steps("docs/tutorial.md"):
            real = re.sub(ID, lambda found: ids.get(found[0][:8], found[0]), command)
            outputs[command], status = typed(bash, re.sub(r"\btutorial\b", identity, real))
            if status or not shows(shown, outputs[command], ids):
                wrong.append(f"$ {command}\n{outputs[command]}(status {status})")
    assert not wrong, "\n".join(wrong)
    assert [shows(shown, outputs[command], ids) for command, shown in steps("README.md")] == [True] * 3
