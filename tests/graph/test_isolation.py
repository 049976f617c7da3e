"""Every row of the table of operations, called with another identity's ids, names and search terms.

The arguments are made from each request's schema. Each row is called by two twins: one before the other identity
exists, and one after. Whatever differs between their answers, in results, counts or errors, has leaked.
"""

import json
import re
import shutil
import time
import uuid
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from substrate.engine.call import Call, Engine
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.model import replies
from substrate.model.errors import SubstrateError
from substrate.model.fields import Id
from substrate.model.ids import new_id
from substrate.model.requests import Caller
from substrate.operations import OPERATIONS, perform
from substrate.service.assembly import assemble
from tests.support import CALIBRATION, World

NAME, TERMS, SECRET = "harbour", "lighthouse keeper ZX-4417", "quillfeather"
"""The other identity uses NAME for all that has a name. SECRET is in all of its texts, and is never asked for."""
# A backup is the operator's, and holds every identity by design.
ROWS = [name for name in OPERATIONS if name != "backup"]
IDS = ("note", "calibration", "candidate", "archived", "rule", "token")
TEXTS = (TERMS, NAME, "2020-01-01", "1-1")
# A full-text index has one set of term statistics, so a neighbour moves scores a little. The manual says so.
UNCOMPARED = re.compile(r'"(score|text|words|vector|graph)": -?\d\.\d+')
FRESH = re.compile(r"\b(sub_\w+|[a-z]?[0-9a-f]{8,}|\d{4}-\d\d-\d\d[T ]?[\d:.-]*Z?)\b")


def settle_in(world):
    """Give the other identity one of everything, and return the ids."""
    where = {"project": NAME, "session": NAME}
    agent, operator, text = world.agent(NAME, **where), world.operator(**where), f"{TERMS} {SECRET}"
    ids = {
        "note": agent.remember(text, title=NAME, tags=[NAME]).id,
        "calibration": agent.calibrate(text, **CALIBRATION).id,
        "candidate": agent.tattoo(NAME, text).id,
        "archived": agent.forget(agent.remember(f"Old: {text}").id).id,
        "token": operator.create_token(SECRET).id,
    }
    agent.link(agent.remember(f"Not {text}", kind="preference").id, ids["note"], "contradicts")
    agent.reflect([ids["note"]], text)
    agent.mistake(NAME, what_happened=text, signal=text, correction=text)
    agent.evidence(ids["calibration"], "held", detail=text)
    agent.checkpoint(text)
    operator.set_tattoo(SECRET, text, core=True)
    operator.send(text)
    events = {"prompted": {"text": text}, "tool_used": {"line": text, "files": [SECRET]}, "session_ended": {}}
    events["command_failed"] = {"command": SECRET, "error": TERMS, "cure": SECRET}
    for name, arguments in events.items():
        agent._ask(name, arguments | {"sent_at": time.time()})
    return ids | {"rule": operator.add_rule("refuse", pattern="lighthouse", reason=SECRET).id}


def choices(schema, definitions, ids):
    """Values for one field."""
    if "$ref" in schema:
        return choices(definitions[schema["$ref"].rpartition("/")[2]], definitions, ids)
    if "anyOf" in schema:
        return [value for option in schema["anyOf"] for value in choices(option, definitions, ids)]
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[:4]
    match schema.get("type"):
        case "null":
            return []
        case "boolean":
            return [True, False]
        case "integer" | "number":
            return [schema.get("minimum", 1)]
        case "array":
            items = choices(schema.get("items", {}), definitions, ids)
            return [(items * 2)[n : n + max(1, schema.get("minItems", 1))] for n in range(len(items))]
        case "object":
            fields = {name: choices(s, definitions, ids) for name, s in schema.get("properties", {}).items()}
            return [{name: TEXTS[2] if name == "at" else fields[name][0] for name in schema.get("required", ())}]
    return [*TEXTS, *ids]


def usable_choices(request, name, schema, ids, folder):
    """Those that the field takes: every id where it is one, else two."""
    if name == "path":
        return [str(folder / "written")]
    field = request.model_fields[name]
    adapter, kept = TypeAdapter(field.rebuild_annotation()), []
    takes_ids = repr(Id.__metadata__[-1]) in repr(field.rebuild_annotation())
    for value in choices(schema["properties"][name], schema.get("$defs", {}), ids):
        try:
            adapter.validate_python(value)
        except ValidationError:
            continue
        kept.append(value)
    return [value for value in kept if not takes_ids or any(id in str(value) for id in ids)][: None if takes_ids else 2]


def generated(request, ids, folder):
    """The required fields in all their choices, then each choice of each optional one, then those with each flag."""
    schema = request.model_json_schema()
    fields = {name: usable_choices(request, name, schema, ids, folder) for name in request.model_fields}
    required = {name: fields[name] for name in schema.get("required", ())}
    assert all(required.values()), f"no value could be made for a field of {request.__name__}: add one to TEXTS"

    def turn(n, among):
        return {name: values[(n + k) % len(values)] for k, (name, values) in enumerate(among.items()) if values}

    calls = [turn(n, required) for n in range(max(map(len, required.values()), default=1))]
    flags = [name for name, values in fields.items() if values and values[0] is True and name not in required]
    others = {name: values for name, values in fields.items() if name not in {*required, *flags}}
    calls += [turn(0, required) | {name: value} for name, values in others.items() for value in values]
    calls += [call | {flag: True} for flag in flags for call in calls]
    return [*calls, turn(0, fields)]


@dataclass
class Twin:
    engine: Engine
    theirs: dict

    def answers(self, name):
        caller = Caller(identity=uuid.uuid4().hex, agent=NAME, session=NAME, project_name=NAME)
        own = self._ask(caller, "remember", {"content": "A lighthouse of my own."})["id"]
        caller.operator = OPERATIONS[name].access == "operator"
        keys = self.engine.home.keys
        # A row may lock the home's keys.
        shutil.copytree(keys, kept := keys.with_name("kept"), dirs_exist_ok=True)
        answers, folder = [], self.engine.home.path.with_name(caller.identity)
        folder.mkdir(parents=True)
        for arguments in generated(OPERATIONS[name].request, [*(self.theirs[kind] for kind in IDS), own], folder):
            text = json.dumps([arguments, self._ask(caller, name, arguments)])
            for kind, id in self.theirs.items():
                text = text.replace(id, f"<{kind}>").replace(id[:8], f"<{kind}>")
            answers.append(FRESH.sub("<fresh>", UNCOMPARED.sub("<score>", text)))
            for file in filter(Path.is_file, folder.rglob("*")):
                assert SECRET.encode() not in file.read_bytes()
        shutil.copytree(kept, keys, dirs_exist_ok=True)
        return answers

    def _ask(self, caller, name, arguments):
        try:
            return perform(Call(self.engine, caller, name, new_id()), arguments).as_json()
        except SubstrateError as error:
            return str(error)


def everything_of(world):
    return world.cypher(
        "MATCH (n {identity: $identity}) RETURN [labels(n), properties(n), "
        "COLLECT { MATCH (n)-[l]-(m) RETURN [properties(l), elementId(m)] ORDER BY elementId(l) }] "
        "ORDER BY elementId(n)"
    )


@pytest.fixture(scope="module")
def engine(database, embedder, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("shared"))
    return assemble(home, Settings(judge="off"), database, embedder)


@pytest.fixture(scope="module")
def alone(engine):
    """What each row answers before the other identity exists."""
    twin = Twin(engine, {kind: new_id() for kind in IDS})
    return {name: twin.answers(name) for name in ROWS}


@pytest.fixture(scope="module")
def other(engine, alone):
    world = World(engine)
    return world, settle_in(world)


@pytest.mark.parametrize("name", ROWS)
def test_another_identity_neither_shows_nor_changes(name, engine, alone, other):
    world, ids = other
    before, answers = everything_of(world), Twin(engine, ids).answers(name)
    assert SECRET not in str(answers)
    assert answers == alone[name]
    assert everything_of(world) == before


def test_a_row_that_leaks_only_a_count_would_be_caught(engine, monkeypatch):
    def count_everyones(call, request):
        (count,) = call.engine.database.execute("MATCH (t:Tattoo {name: $name}) RETURN count(t)", name=request.query)
        return replies.Context(text=str(count))

    row = copy(OPERATIONS["explain"])
    row.handler(count_everyones)
    monkeypatch.setitem(OPERATIONS, "leaky", row)
    twin = Twin(engine, {kind: new_id() for kind in IDS})
    before = twin.answers("leaky")
    assert twin.answers("leaky") == before
    World(engine).agent().tattoo(NAME, "Mine.")
    assert twin.answers("leaky") != before
