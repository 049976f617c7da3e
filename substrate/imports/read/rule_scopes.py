"""Where the rules of each file apply, from its place, its front matter and the files that import it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from substrate.home.rule_search import real_file, rule_files_in, with_imports
from substrate.imports.read import markdown
from substrate.imports.read.formats import identity
from substrate.imports.read.records import Fields
from substrate.imports.read.sources import File, file_at
from substrate.model.errors import SubstrateError
from substrate.model.rule_files import FILE_BYTES, NO_FILE, is_rule_file, scope_of_file

_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,])+")


def scopes_in(checkout: Path, also: Iterable[str] = ()) -> dict[str, list[str]]:
    """Of every file that holds rules, by its real path there. `also` names rule files that git may not list."""
    top, routes = str(checkout), defaultdict(list)
    for path in dict.fromkeys([*rule_files_in(top), *filter(is_rule_file, also)]):
        if real := real_file(top, path):
            matter = Fields({})
            # Whoever reads its rules is told what is wrong with it.
            with suppress(SubstrateError, OSError, UnicodeError):
                matter = _front_matter(file_at(checkout / real, real))
            scope = _scope(path, matter)
            for file in with_imports(top, [real])[0]:
                if file == real or not identity.is_no_rule_file(Path(file).name):
                    routes[file].append(scope)
    return {file: _joined(scopes) for file, scopes in routes.items()}


def _front_matter(file: File) -> Fields:
    return markdown.read_page(file).matter if file.size <= FILE_BYTES else Fields({})


def _scope(path: str, matter: Fields) -> list[str]:
    if (markdown.scalar(matter, "alwaysApply") or "").lower() == "true":
        return scope_of_file(path, [])
    globs = _globs(matter.get("globs", "applyTo", "paths"))
    # Cursor attaches such a rule only when it is asked for, by name or by its description.
    if not globs and path.endswith(".mdc") and matter.raw:
        return [NO_FILE]
    return scope_of_file(path, globs)


def _globs(given: object) -> list[str]:
    if isinstance(given, str) and re.fullmatch(r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]", given.strip()):
        # A list that is not valid YAML, as it holds a bare `*`.
        given = given.strip()[1:-1]
    texts = [text for text in (given if isinstance(given, list) else [given]) if isinstance(text, str)]
    globs = [glob.strip(" \t\"'") for text in texts for glob in _GLOB.findall(text)]
    globs = [glob.replace("\\[", "[[]").replace("\\]", "]").replace("\\", "/") for glob in globs]
    return [glob for glob in globs if glob.strip("!./")]


def _joined(scopes: list[list[str]]) -> list[str]:
    """A file that is reached in several ways applies wherever one of them does."""
    scopes = [scope for scope in scopes if scope != [NO_FILE]] or [[NO_FILE]]
    included = [{glob for glob in scope if not glob.startswith("!")} for scope in scopes]
    excluded = set.intersection(*({glob for glob in scope if glob.startswith("!")} for scope in scopes))
    return sorted(set().union(*included) if all(included) else ()) + sorted(excluded)
