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


def test_every_query_is_valid_used_and_scoped(database):
    code = "".join(file.read_text(encoding="utf-8") for file in SOURCES)
    unscoped = re.findall(r"// name: (\w+)", (CYPHER / "queries" / "store.cypher").read_text())
    for name, text in queries().items():
        database.execute(text.replace("CYPHER 25", "CYPHER 25 EXPLAIN"))
        assert f'"{name}"' in code, f"{name} is never used"
        assert "$identity" in text or name in unscoped, f"{name} is not scoped to an identity"
