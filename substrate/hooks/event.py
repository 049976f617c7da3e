"""One event of a client's session, as a hook sees it."""

import os
import time

from substrate.clients.dialect import Dialect
from substrate.home.files import file_name, find_remote, read_state, to_json, write_private
from substrate.home.workplace import is_ignored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
_CHANGING = ("write", "edit", "replace", "patch", "delete", "create")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "target_file")
_PATCH_MARKS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_WITH_VERBS = ("git", "npm", "pnpm", "yarn", "cargo", "go", "docker", "kubectl", "make", "uv", "pip")


def patience() -> float:
    """Stretches every deadline, for `doctor` and the tests: their results must not depend on a busy machine."""
    return float(os.environ.get("_SUBSTRATE_HOOK_PATIENCE", 1))


class Hook:
    """One event of one session."""

    def __init__(self, client: Dialect, event: "dict[str, Any]", home: str, identity: str | None) -> None:
        self.client, self.event, self.given_home = client, event, home
        self.remote = find_remote(home)
        self.home = self.remote.folder if self.remote else home
        self.sent_at = time.time()
        folder = client.folder(event)
        self.folder = folder if isinstance(folder, str) and folder else os.getcwd()
        self.session = os.environ.get("SUBSTRATE_SESSION") or plain(client.session(event) or os.getppid(), 120)
        identity = identity or os.environ.get("SUBSTRATE_IDENTITY") or "default"
        self._file = os.path.join(self.home, "sessions", file_name(identity, self.session) + ".json")
        self.kept = read_state(self._file)
        agent = os.environ.get("SUBSTRATE_AGENT") or client.name
        self.caller: dict[str, Any] = {"identity": identity, "agent": agent, "session": self.session}

    def find_project(self, *, afresh: bool) -> bool:
        """Asking git is slow, so the answer is kept with the session. Return whether hooks may act here."""
        place = self.kept.get("place")
        if afresh or not place or self.kept.get("folder") != self.folder:
            from substrate.home.workplace import describe_project

            place = describe_project(None, self.folder, self.given_home)
        self.caller |= place
        local = self.remote.home if self.remote else self.home
        if is_ignored(local, place, os.path.realpath(self.folder)):
            return False
        self.keep(folder=self.folder, place=place)
        return True

    def keep(self, **fields: object) -> None:
        if self.kept | fields != self.kept:
            self.kept |= fields
            write_private(self._file, to_json(self.kept), durable=False)

    def message(self, operation: str, **arguments: object) -> "dict[str, Any]":
        arguments["sent_at"] = self.sent_at
        return {"operation": operation, "arguments": arguments, "caller": self.caller, "key": os.urandom(16).hex()}


def plain(value: object, most: int) -> str:
    """Valid Unicode of bounded length, whatever the client sent."""
    text = str(value)[:most]
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def describe_tool(event: "dict[str, Any]", folder: str) -> tuple[str, list[str]]:
    name, given = str(event.get("tool_name") or "tool")[:60], event.get("tool_input")
    arguments = given if isinstance(given, dict) else {"command": given}
    command = arguments.get("command") or arguments.get("input") or arguments.get("patch") or ""
    command = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    paths = [str(arguments[key]) for key in _PATH_KEYS if isinstance(arguments.get(key), str)][:1]
    patched = [line.partition(": ")[2] for line in command.splitlines() if line.startswith(_PATCH_MARKS)]
    files = [_relative(path, folder) for path in [*paths, *patched][:50] if path.strip()]
    changed = patched or (any(word in name.lower() for word in _CHANGING) and not name.startswith("mcp"))
    return f"{name} {', '.join(files[:3]) or _program(command)}".strip(), files if changed else []


def _relative(path: str, folder: str) -> str:
    return path.strip().removeprefix(folder + os.sep)[-300:]


def _program(command: str) -> str:
    # A leading variable may hold a secret, spaces and all, so nothing after one is trusted.
    first, second, *_ = [*command[:200].split(), "", ""]
    program = os.path.basename(first)
    if "=" in first or len(program) > 20 or not program.replace("-", "").replace(".", "").isalnum():
        return ""
    return f"{program} {second}" if program in _WITH_VERBS and second.isalpha() and len(second) < 12 else program
