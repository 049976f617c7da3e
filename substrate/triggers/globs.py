"""Globs, matched with no compiled pattern: `*`, `?` and `[a-z]` within a name, `**` across folders, and `{a,b}`."""

MOST_ALTERNATIVES = 64
_ANY_NAME = "\0" * 9
"""Only a `*` matches it."""


def alternatives(glob: str) -> list[str]:
    """`*.{js,ts}` is `*.js` and `*.ts`. It stops once there are more than `MOST_ALTERNATIVES`."""
    done: list[str] = []
    waiting = [glob]
    while waiting and len(done) <= MOST_ALTERNATIVES:
        glob = waiting.pop()
        head, closed, tail = glob.partition("}")
        start, opened, choices = head.rpartition("{")
        if opened and closed and "," in choices:
            waiting += [start + choice + tail for choice in reversed(choices.split(","))]
        else:
            done.append(glob)
    return done


def is_literal(glob: str) -> bool:
    return "*" not in glob and "?" not in glob and "[" not in glob


def name_matches(glob: str, name: str) -> bool:
    """Brackets are a class, or else themselves, as in `app/[id]/page.tsx`."""
    return _matches_without_classes(glob, name) or ("[" in glob and _matches_with_classes(glob, name))


def _matches_with_classes(glob: str, name: str) -> bool:
    # How many of the name's characters the glob may have used up so far.
    reached, at = {0}, 0
    while reached and at < len(glob):
        char = glob[at]
        # A class has at least one member, which may be the closing bracket.
        first = at + 2 if glob[at + 1 : at + 2] in ("!", "^") else at + 1
        end = glob.find("]", first + 1) if char == "[" else -1
        if char == "*":
            reached = set(range(min(reached), len(name) + 1))
        elif end < 0:
            reached = {n + 1 for n in reached if n < len(name) and char in ("?", name[n])}
        else:
            members, is_wanted = glob[first:end], first == at + 1
            reached = {n + 1 for n in reached if n < len(name) and _is_among(name[n], members) == is_wanted}
            at = end
        at += 1
    return len(name) in reached


def _is_among(char: str, members: str) -> bool:
    while members:
        is_range = len(members) > 2 and members[1] == "-"
        if members[0] <= char <= members[2 if is_range else 0]:
            return True
        members = members[3 if is_range else 1 :]
    return False


def _matches_without_classes(glob: str, name: str) -> bool:
    first, *pieces = glob.split("*")
    if not pieces:
        return len(glob) == len(name) and _fits(glob, name, 0)
    last = pieces.pop()
    start, end = len(first), len(name) - len(last)
    if start > end or not (_fits(first, name, 0) and _fits(last, name, end)):
        return False
    for piece in pieces:
        if "?" in piece:
            start = next((n for n in range(start, end - len(piece) + 1) if _fits(piece, name, n)), -1)
        else:
            start = name.find(piece, start, end)
        if start < 0:
            return False
        start += len(piece)
    return True


def _fits(piece: str, name: str, start: int) -> bool:
    if "?" not in piece:
        return name.startswith(piece, start)
    return all(wanted in ("?", char) for wanted, char in zip(piece, name[start : start + len(piece)], strict=False))


def path_matches(glob: str, path: str) -> bool:
    """A bare name matches in any folder, and a glob that matches a folder matches all that is in it."""
    is_bare = "/" not in glob.rstrip("/")
    parts = glob.removeprefix("./").rstrip("/").split("/")
    if is_bare:
        parts.insert(0, "**")
    names = path.rstrip("/").split("/")
    # How many of the path's names the glob may have used up so far.
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
            continue
        reached = {n + 1 for n in reached if n < len(names) and name_matches(part, names[n])}
        if not reached:
            return False
        if path.endswith("/") and len(names) in reached and (is_literal(part) or part == names[-1]):
            return True
    return True


def in_scope(scope: list[str], path: str) -> bool:
    """The globs and the path are from the repository's root. `!` leaves files out, and an empty scope holds all."""
    included, excluded = _sides(scope)
    if any(path_matches(f"./{glob}", path.rstrip("/")) for glob in excluded):
        return False
    return not included or any(path_matches(f"./{glob}", path) for glob in included)


def folder_in_scope(scope: list[str], folder: str) -> bool:
    """Whether a file that stands right in this folder could be in scope. The root is empty."""
    included, excluded = _sides(scope)
    names = [name for name in folder.split("/") if name not in ("", ".")]
    any_file = "/".join([*names, _ANY_NAME])
    if any(path_matches(f"./{glob}", any_file) for glob in excluded):
        return False
    for glob in included:
        parent, _, last = glob.rpartition("/")
        # With no dot or wildcard, its last name is taken for a folder's.
        may_name_files = "." in last.lstrip(".") or not is_literal(last)
        if may_name_files and last != "**" and path_matches(f"./{parent}/{_ANY_NAME}".replace("//", "/"), any_file):
            return True
        if path_matches(f"./{glob}", any_file):
            return True
    return not included


def _sides(scope: list[str]) -> tuple[list[str], list[str]]:
    included = [each for glob in scope if not glob.startswith("!") for each in alternatives(glob)]
    return included, [each for glob in scope if glob.startswith("!") for each in alternatives(glob[1:])]
