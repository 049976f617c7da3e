import re
import shlex
import subprocess
import sys

import pytest

from substrate import Substrate
from substrate.cli.parser import build
from substrate.home.settings import Settings, variable
from tests.references import PAGES
from tests.support import ROOT

MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_the_references_are_what_the_code_gives(name):
    assert read(f"docs/{name}") == PAGES[name](), "run python -m tests.references"


def test_every_setting_and_method_is_documented():
    assert [name for name in Settings.model_fields if f"`{variable(name)}`" not in read("docs/operations.md")] == []
    assert [name for name in vars(Substrate) if name[0] != "_" and f"`{name}`" not in read("docs/python.md")] == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_parse(page):
    text = page.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (page.parent / link).exists()] == []
    for line in re.findall(r"^substrate ([^\[\n]*)$", text, re.MULTILINE):
        build().parse_args(shlex.split(line, comments=True))


def test_the_readmes_python_runs(shell, external):
    (snippet,) = re.findall(r"```python\n(.*?)```", read("README.md"), re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", snippet], env=shell.environment | external, capture_output=True, text=True
    )
    assert "The API allows 100 requests a second." in done.stdout, done.stderr
