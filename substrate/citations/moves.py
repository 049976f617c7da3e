"""Where a file that is missing has gone, as git sees it. Hooks import this module."""

import os

from substrate.citations.checkout import CannotTellError, Checkout

DELETED, NEVER_COMMITTED, UNKNOWN = "/deleted", "/never-committed", "/unknown"
"""What may stand in place of a new path."""
_MOVES = 12
_UNTRACKED = 200


def whereabouts(checkout: Checkout, path: str) -> str:
    """The present path of a file that is no longer at `path`, or why there is none."""

    def ask_git() -> str:
        try:
            return _follow(checkout, path)
        except CannotTellError:
            return UNKNOWN

    if not checkout.commit or checkout.inside(path) is None:
        return UNKNOWN
    found = checkout.answers.get(("whereabouts", path, checkout.state), ask_git, lasting=False)
    return found if found.startswith("/") or checkout.exists(found) else ask_git()


def cited_as(checkout: Checkout, path: str, cited: list[str]) -> list[str]:
    """Those of the `cited` paths that mean the file which is now at `path`."""
    return [old for old in cited if old == path or (not checkout.exists(old) and whereabouts(checkout, old) == path)]


def _follow(checkout: Checkout, path: str) -> str:
    for _ in range(_MOVES):
        path = _next_path(checkout, path)
        if path.startswith("/") or checkout.exists(path):
            return path
    return UNKNOWN


def _next_path(checkout: Checkout, path: str) -> str:
    def is_in_head() -> bool:
        return bool(checkout.git("ls-tree", "HEAD", "--", f":(literal){path}"))

    if checkout.answers.get(("in head", path, checkout.commit), is_in_head):
        return _uncommitted_move(checkout, path)
    return checkout.answers.get(("moved", path, checkout.commit), lambda: _committed_move(checkout, path))


def _committed_move(checkout: Checkout, path: str) -> str:
    # The last commit to touch a path that is not there any more is the one that took it away.
    last = checkout.git("rev-list", "-1", "HEAD", "--", f":(literal){path}").decode().strip()
    if not last:
        return UNKNOWN if checkout.is_shallow else NEVER_COMMITTED
    changes = checkout.names("diff-tree", "-r", "-m", "-M", "-z", "--name-status", "--no-commit-id", last)
    return _removals(changes).get(path, DELETED)


def _uncommitted_move(checkout: Checkout, path: str) -> str:
    changes = checkout.names("diff-index", "-M", "-z", "--name-status", "--diff-filter=DR", "HEAD")
    # A sparse checkout lacks files that git does not count as removed.
    found = _removals(changes).get(path, UNKNOWN)
    if found != DELETED:
        return found
    # Git does not see a plain `mv` until the new file is added.
    before = checkout.git("cat-file", "blob", f"HEAD:{path}")
    untracked = checkout.names("ls-files", "-z", "--others", "--exclude-standard")
    extension = os.path.splitext(path)[1]
    alike = [new for new in untracked if new.endswith(extension)][:_UNTRACKED]
    return next((new for new in alike if _is_mostly(checkout, new, before)), DELETED)


def _is_mostly(checkout: Checkout, path: str, before: bytes) -> bool:
    try:
        old, new = set(before.splitlines()), set((checkout.read(path) or b"").splitlines())
    except CannotTellError:
        return False
    return 2 * sum(map(len, old & new)) > max(sum(map(len, old)), sum(map(len, new)))


def _removals(changes: list[str]) -> dict[str, str]:
    """From the output of --name-status: each path that went, with its new one."""
    found, words = {}, iter(changes)
    for status in words:
        old = next(words)
        if status.startswith("R"):
            found[old] = next(words)
        elif status == "D":
            found.setdefault(old, DELETED)
    return found
