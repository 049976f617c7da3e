"""Whole checks against calls, and the checks that are refused. None of it needs a database."""

from pathlib import Path

import pytest
import yaml

from substrate.model.requests import Calibrate
from substrate.triggers.checks import Check
from tests.support import refused
from tests.triggers.calls import verdict

GROUPS = yaml.safe_load(Path(__file__).with_name("verdicts.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: group["order"])
def test_settled_verdicts(group):
    checks, place = (
        [Check.of(check) for check in group["checks"]],
        {k: group[k] for k in group.keys() & {"branch", "scope"}},
    )
    cases = [case if isinstance(case, dict) else {"call": case[0], "is": case[1]} for case in group["calls"]]
    assert [
        case | {"is": verdict(checks, case["call"], after=case.get("after", ()), **place)} for case in cases
    ] == cases


def checks(**fields):
    return Calibrate.read({"principle": "Anything."} | fields).checks_after()


COMMIT = {"when": "run git commit"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"containing": "WIP"}, "containing but no when"),
        ({"checks": [{}]}, "no when"),
        ({"checks": "lint first"}, "JSON objects"),
        ({"checks": [COMMIT | {"need": "run make"}]}, "need is not an argument"),
        (COMMIT | {"since": "*.go"}, "since but no needs"),
        (COMMIT | {"needs": "make lint"}, "must begin with run"),
        (COMMIT | {"needs": "finish"}, "no step"),
        (COMMIT | {"needs": "run make", "since": "a.go b.go"}, "names no files"),
        (COMMIT | {"needs": "run make", "since": "src/*.go", "outside": "src/"}, "exempts every file"),
        (COMMIT | {"containing": "Co-.*-By"}, "plain words"),
        (COMMIT | {"containing": "Signed-off-by", "unless": "Signed"}, "can match nothing"),
        (COMMIT | {"on": "main or master"}, "no branch's name"),
        ({"when": "run git commit *Co-Authored-By*"}, "give the words as containing"),
        ({"when": "run git push --force", "unless": "--force"}, "itself holds its unless"),
        ({"when": "run make", "needs": "run make lint"}, "its own step"),
        ({"when": "edit dist/*.js", "outside": "**"}, "exempts all"),
        ({"when": "read .env", "containing": "KEY"}, "no text"),
        (COMMIT | {"containing": "WIP", "breaks": "git commit -m draft"}, "let its example of a breach through"),
        (COMMIT | {"keeps": "git commit -m done"}, "pause its example of obedience"),
        (COMMIT | {"needs": "run make lnit", "keeps": "make lint && git commit"}, "`make lnit` has not run"),
    ],
)
def test_a_check_that_cannot_work_is_refused_with_the_reason(fields, cause):
    with refused("INVALID_ARGUMENT", cause):
        checks(**fields)


@pytest.mark.parametrize(
    "fields",
    [
        COMMIT | {"on": "main", "breaks": "git commit -m x", "keeps": "git commit -m x"},
        COMMIT | {"needs": "run make lint", "since": "*.go", "breaks": "git commit", "keeps": "make lint; git commit"},
        {"when": "write print( in src/**", "breaks": "write print(1) in src/a.py", "keeps": "write log(1) in src/a.py"},
        {"when": "finish", "needs": "run make test", "breaks": "finish", "keeps": "make test"},
        {"when": "run make", "unless": "lint", "needs": "run make lint"},
    ],
)
def test_a_check_that_judges_its_examples_is_taken(fields):
    assert checks(**fields)[0].when == [fields["when"]]


def test_further_checks_are_read_as_models_send_them():
    expected = [Check(["edit a"]), Check(["finish"], needs=["run make"], since=["*.go"])]
    second = '{"when": "finish", "needs": ["run make"], "since": "edit *.go", "on": null}'
    assert [checks(when="edit a", checks=given) for given in (second, f"[{second}]", [second])] == [expected] * 3
