"""The signatures of the Python API. No service runs: what would be sent is looked at."""

import inspect
from datetime import UTC, date, datetime

import pytest

from substrate import Substrate
from substrate.operations import OPERATIONS
from tests.support import refused

METHODS = {name: method for name, method in vars(Substrate).items() if not name.startswith("_")}
OF_SEVERAL_STEPS = {
    "sharing",
    "sync_set",
    "sync_join",
    "sync_now",
    "sync_shut_out",
    "curate",
    "reindex",
    "verify",
    "import_path",
    "close",
}
WITH_FIELDS_FOR_THE_RUNNER_ALONE = {"next_task", "debrief"}


class SentError(Exception):
    pass


@pytest.fixture
def api(tmp_path, monkeypatch):
    def send(operation, arguments, caller):
        raise SentError(operation, arguments)

    with Substrate(home=tmp_path) as substrate:
        monkeypatch.setattr(substrate._client, "call", send)
        yield substrate


@pytest.mark.parametrize("name", sorted(METHODS.keys() - OF_SEVERAL_STEPS - WITH_FIELDS_FOR_THE_RUNNER_ALONE))
def test_a_method_takes_and_sends_the_fields_of_its_request(api, monkeypatch, name):
    fields = OPERATIONS[name].request.model_fields
    # It reads this machine's switches itself.
    added = {"quiet": {}} if name == "report" else {}
    fields = {field: about for field, about in fields.items() if field not in added}
    parameters = inspect.signature(getattr(api, name)).parameters
    required = {field: about.is_required() for field, about in fields.items()}
    if name == "set_passphrase":
        required["new"] = True  # Removing it takes an outright None.
    assert {p.name: p.default is p.empty for p in parameters.values()} == required
    assert all(p.default in (p.empty, None, fields[p.name].default) for p in parameters.values())

    def ask(operation, arguments, place):
        raise SentError(operation, arguments)

    monkeypatch.setattr(api, "_ask", ask)
    arguments = {field: f"/{field}" for field in fields}
    with pytest.raises(SentError) as sent:
        getattr(api, name)(**arguments)
    assert sent.value.args == (name, arguments | added)


def test_every_tool_is_a_method():
    assert {name for name, operation in OPERATIONS.items() if operation.face == "tool"} <= METHODS.keys()


def test_times_and_lists_are_read_as_meant_and_none_is_not_sent(api):
    with pytest.raises(SentError) as sent:
        api.recall(tags="A", as_of=date(2024, 3, 4), known_at=datetime(2024, 3, 5, 9, tzinfo=UTC), limit=None)
    times = {"as_of": "2024-03-04T00:00:00.000000Z", "known_at": "2024-03-05T09:00:00.000000Z"}
    assert sent.value.args == ("recall", {"tags": ["a"]} | times)


def test_an_unknown_or_missing_argument_is_refused_by_name(api):
    with refused("INVALID_ARGUMENT", r"colour is not an argument here \(known: id, offset\)"):
        api.read("abcdef00", colour="red")
    with refused("INVALID_ARGUMENT", "signal is required; correction is required"):
        api.mistake("guessed", what_happened="I guessed.")


def test_any_other_type_error_stays_one(api):
    with pytest.raises(TypeError):
        api.export(5)
