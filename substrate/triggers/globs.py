"""Globs, matched without compiling a pattern: `*` and `?` within a name, `**` across folders, and `{a,b}`."""

MOST_ALTERNATIVES = 64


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
    return "*" not in glob and "?" not in glob


def name_matches(glob: str, name: str) -> bool:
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
        if path.endswith("/") and len(names) in reached and is_literal(part):
            return True
    return True
