"""Rules about the code itself."""

import ast
import re
import subprocess
import sys
from typing import get_type_hints

import pytest

from substrate.graph.queries import CYPHER, queries
from substrate.operations import OPERATIONS
from tests.support import ROOT

LAYERS = [
    "model", "runtime", "graph", "ledger", "rules", "recall", "memory", "identity", "continuity", "curator",
    "briefing", "transfer", "analysis", "access", "operations", "mcp_server", "api", "clients", "cli", "__main__",
    "__init__",
]  # fmt: skip
SOURCES = [*(ROOT / "substrate").rglob("*.py"), *(ROOT / "mcp_server").rglob("*.py")]


def layer(module):
    package, *rest = module.split(".")
    return LAYERS.index(package if package == "mcp_server" else rest[0] if rest else "__init__")


def test_a_folder_imports_only_from_those_above_it():
    upward = []
    for file in SOURCES:
        own = layer(".".join(file.relative_to(ROOT).with_suffix("").parts))
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in node.names]
                if isinstance(node, ast.Import)
                else []
            )
            upward += [
                (file.name, n) for n in names if n.split(".")[0] in ("substrate", "mcp_server") and layer(n) > own
            ]
    assert upward == []


def test_the_thin_faces_load_no_model_and_no_driver():
    script = "import sys, mcp_server.stdio, substrate.cli.parser; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "onnxruntime", "numpy", "neo4j"} & set(loaded)


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_function_has_the_signature_of_its_row(name):
    operation = OPERATIONS[name]
    hints = get_type_hints(operation.resolve())
    assert (hints["request"], hints["return"]) == (operation.request, operation.reply)


def queries_run_by(code):
    """The names given to a method that runs a query, or to a variable or parameter called `query`."""
    tree, given = ast.parse(code), []
    takers = {
        node.name: [argument.arg for argument in node.args.args if argument.arg != "self"].index("query")
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and "query" in [argument.arg for argument in node.args.args]
    } | dict.fromkeys(["rows", "column", "value", "write", "stream", "unscoped", "stream_unscoped"], 0)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            place = takers.get(getattr(node.func, "attr", None) or getattr(node.func, "id", None))
            given += node.args[place : place + 1] if place is not None else []
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "query":
            given.append(node.value)
        elif isinstance(node, ast.Subscript) and ast.unparse(node.value) == "queries()":
            given.append(node.slice)
    return {part.value for node in given for part in ast.walk(node) if isinstance(part, ast.Constant)}


def test_naming_a_query_is_not_running_it():
    assert queries_run_by('PLANNED = ["head"]; row["agenda"]; graph.rows("catalog", kind="reviews")') == {"catalog"}


def test_every_query_is_run():
    code = "\n".join(file.read_text(encoding="utf-8") for file in SOURCES)
    assert set(queries()) - queries_run_by(code) == set()


def test_every_query_is_valid_and_scoped(database):
    unscoped = re.findall(r"// name: (\w+)", (CYPHER / "queries" / "store.cypher").read_text())
    for name, text in queries().items():
        database.execute(text.replace("CYPHER 25", "CYPHER 25 EXPLAIN"))
        assert "$identity" in text or name in unscoped, f"{name} is not scoped to an identity"
