"""The checkouts on this machine, as a session's calls meet them, and the log of each one's changes and steps."""

import os
import sys

from substrate.home import trigger_file
from substrate.home.files import file_name, write_private
from substrate.home.trigger_file import Order
from substrate.home.workplace import ask_git, checkout_of, describe_project, git_folders, head_of, is_ignored, keys_of
from substrate.triggers.calls import UNKNOWN, full_path, is_inside, short_path
from substrate.triggers.history import CHANGED, Happening, latest
from substrate.triggers.judging import Surroundings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from substrate.home.trigger_file import CompiledFile

_LOG_BYTES, _KEPT_HAPPENINGS = 1 << 19, 2000
_GIT_SECONDS, _FILES_LOOKED_AT = 1.5, 2000


class OnDisk(Surroundings):
    def __init__(
        self, compiled: "CompiledFile", home: str, local_home: str, caller: "dict[str, Any]", folder: str
    ) -> None:
        """With a remote service, `home` is its folder inside the `local_home`."""
        super().__init__(caller.get("checkout") or folder, session=file_name(caller["session"])[-12:])
        self._compiled, self._home, self._local_home, self._caller = compiled, home, local_home, caller
        self.own_projects: list[str] | None = None
        self._other_projects: dict[str, list[str]] = {}
        self._tops: dict[str, tuple[str, str]] = {}
        self._uncommitted: dict[tuple[str, bool], list[Happening]] = {}

    def locate(self, path: str) -> tuple[str, str]:
        if not is_inside(path, UNKNOWN):
            top, checkout = self._top_of(path.rstrip("/"))
            if not checkout:
                # A link may lead into a checkout.
                real = full_path("", os.path.realpath(_native(path))) + "/" * path.endswith("/")
                top, checkout = self._top_of(real.rstrip("/"))
                path = real if checkout else path
            if checkout:
                return checkout, short_path(path, top)
        return super().locate(path)

    def _top_of(self, path: str) -> tuple[str, str]:
        """The top of its checkout as the path spells it, and with links resolved."""
        if path not in self._tops:
            top = checkout_of(_native(path) or os.sep)
            while top and self._is_our_submodule(top):
                top = checkout_of(os.path.dirname(top))
            real = full_path("", os.path.realpath(top)) if top else ""
            # People keep their home folder in git too.
            if not top or (real != self.checkout and real == full_path("", os.path.realpath(os.path.expanduser("~")))):
                top = real = ""
            self._tops[path] = full_path("", top), real
        return self._tops[path]

    def _is_our_submodule(self, top: str) -> bool:
        real = full_path("", os.path.realpath(top))
        if real == self.checkout or not is_inside(real, self.checkout) or not self._caller.get("checkout"):
            return False
        own, shared = git_folders(top)
        # Like a worktree's, its .git is a file. But it shares its history with no other.
        return os.path.isfile(os.path.join(top, ".git")) and os.path.realpath(own) == shared

    def binds(self, order: int, checkout: str | None) -> bool:
        return self.is_in_force(Order(self._compiled["orders"][order]), checkout)

    def is_in_force(self, order: Order, checkout: str | None) -> bool:
        if checkout is None:
            # The operator would rather have a call refused that may be outside the project, than let one through.
            checkout = "" if order.state == "pauses" else self.checkout
        return order.project in self._projects(checkout) and order.holds_now()

    def _projects(self, checkout: str) -> list[str]:
        """Those whose orders apply there. None do in a project that hooks ignore."""
        if checkout == self.checkout:
            self.own_projects = self.own_projects or trigger_file.projects_of(self._compiled, keys_of(self._caller))
            return self.own_projects
        if not checkout:
            return ["*"]
        if checkout not in self._other_projects:
            place = describe_project(None, _native(checkout), self._local_home)
            is_left_alone = is_ignored(self._local_home, place, _native(checkout))
            projects = [] if is_left_alone else trigger_file.projects_of(self._compiled, keys_of(place))
            self._other_projects[checkout] = projects
        return self._other_projects[checkout]

    def branch(self, checkout: str) -> str:
        return str(head_of(_native(checkout)).get("branch", ""))

    def _log(self, checkout: str) -> str:
        return os.path.join(self._home, "steps", file_name(self._caller["identity"], checkout))

    def history(self, checkout: str) -> list[Happening]:
        try:
            with open(self._log(checkout), "rb") as file:
                rows = [line.split("\t", 3) for line in file.read().decode(errors="replace").split("\n")]
        except OSError:
            return []
        whole = [row for row in rows if len(row) == 4 and row[0].isdecimal()]
        return [Happening(kind, what, session, int(at) / 1000) for at, kind, session, what in whole]

    def add_to_history(self, checkout: str, happenings: list[Happening]) -> None:
        """Hooks of parallel calls only append, so none loses another's lines."""
        if not self._projects(checkout):
            return
        log = self._log(checkout)
        os.makedirs(os.path.dirname(log), mode=0o700, exist_ok=True)
        with open(log, "ab") as file:
            file.write(_lines(happenings).encode(errors="replace"))
            is_long = file.tell() > _LOG_BYTES
        if is_long:
            write_private(log, _lines(latest(self.history(checkout))[-_KEPT_HAPPENINGS:]), durable=False)

    def uncommitted(self, checkout: str, *, untracked: bool) -> list[Happening]:
        if (checkout, untracked) not in self._uncommitted:
            status = ("status", "--porcelain=v2", "-z", "--no-renames", "-uall" if untracked else "-uno")
            entries = self._git(checkout, *status).split("\0")[:_FILES_LOOKED_AT]
            paths = [
                entry.split(" ", 8 if entry[0] == "1" else 1)[-1] for entry in entries if entry[:2] in ("1 ", "? ")
            ]
            files = [(path, os.path.join(_native(checkout), path)) for path in paths]
            changes = [
                Happening(CHANGED, path, "", os.path.getmtime(file)) for path, file in files if os.path.isfile(file)
            ]
            self._uncommitted[checkout, untracked] = sorted(changes, key=lambda change: change.at)
        return self._uncommitted[checkout, untracked]

    def not_ignored(self, checkout: str, changes: list[Happening]) -> list[Happening]:
        paths = list(dict.fromkeys(change.what for change in reversed(changes)))[:100]
        ignored = self._git(checkout, "-c", "core.quotepath=off", "check-ignore", "--", *paths).split("\n")
        return [change for change in changes if change.what not in ignored]

    def _git(self, checkout: str, *arguments: str) -> str:
        return ask_git(_native(checkout), _GIT_SECONDS, "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments)


def _lines(happenings: list[Happening]) -> str:
    """Times are rounded up, so that a step is never taken to be older than a file that it changed."""
    rows = (
        [str(int(each.at * 1000) + 1), each.kind, each.session, each.what.replace("\n", " ")] for each in happenings
    )
    return "".join("\t".join(row) + "\n" for row in rows)


def _native(path: str) -> str:
    if sys.platform == "win32" and path[2:3] in ("/", ""):
        return os.path.normpath(f"{path[1:2]}:/{path[3:]}")
    return path
