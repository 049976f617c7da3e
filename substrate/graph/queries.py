"""Loads the named queries in cypher/queries/."""

import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel, beside it in a checkout.
CYPHER = _PACKAGE / "cypher" if (_PACKAGE / "cypher").is_dir() else _PACKAGE.parent / "cypher"

_HEADER = re.compile(r"^// (name|fragment): (\w+)\n", re.MULTILINE)
_INCLUDE = re.compile(r"#(\w+)\((\w+)\)")


def without_comments(text: str) -> str:
    return re.sub(r"^\s*//.*\n", "", text, flags=re.MULTILINE).strip()


@cache
def queries() -> dict[str, str]:
    found: dict[str, dict[str, str]] = {"name": {}, "fragment": {}}
    for file in sorted((CYPHER / "queries").glob("*.cypher")):
        parts = _HEADER.split(file.read_text(encoding="utf-8"))
        for sort, name, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            if name in found[sort]:
                raise ValueError(f"{name} is defined twice")
            found[sort][name] = without_comments(text)

    def expand(text: str) -> str:
        return _INCLUDE.sub(lambda use: expand(re.sub(r"\b_\b", use[2], found["fragment"][use[1]])), text)

    return {name: f"CYPHER 25 {expand(text)}" for name, text in found["name"].items()}
