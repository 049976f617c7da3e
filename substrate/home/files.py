"""Where the home is, here or for a remote service, and how its files and its spool are written.

Every hook imports it, so it does without pathlib, typing and json.
"""

import _json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
START_FAILURE, HOOK_FAILURE = "start-failure.txt", "hook-failure.json"
_APP = "identity-substrate"
REMOTES_FOLDER, REMOTE_FILE = "remote-services", "remote.json"


class _Decoding:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def from_json(text: str) -> "Any":
    """By the json module's own C code. The module imports `re`, which takes as long as Python takes to start."""
    try:
        return _json.make_scanner(_Decoding)(text.lstrip(), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, SystemError, RecursionError):
        raise ValueError("not JSON") from None


def to_json(value: object) -> str:
    """As `json.dumps` gives it."""
    encode = _json.make_encoder(None, str, _json.encode_basestring_ascii, None, ": ", ", ", False, False, True)
    return "".join(encode(value, 0))


def user_folder(xdg_variable: str, linux: str, macos: str, windows: str) -> str:
    if sys.platform == "win32":
        return os.path.join(os.environ.get("LOCALAPPDATA") or "~/AppData/Local", _APP, windows)
    if sys.platform == "darwin":
        return os.path.join("~/Library", macos, _APP)
    return os.path.join(os.environ.get(xdg_variable) or f"~/{linux}", _APP)


def home_path(chosen: "str | os.PathLike[str] | None" = None) -> str:
    default = user_folder("XDG_DATA_HOME", ".local/share", "Application Support", "home")
    return os.path.realpath(os.path.expanduser(chosen or os.environ.get("SUBSTRATE_HOME") or default))


def write_private(path: "str | os.PathLike[str]", text: str, *, durable: bool = True) -> None:
    """Replace a file in one step, readable by its owner alone."""
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
    draft = os.path.join(folder, f".{name}.{os.urandom(4).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(descriptor)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise


def read_text(path: str) -> str:
    """Its first million characters, or nothing."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""


def read_state(path: "str | os.PathLike[str]") -> "dict[str, Any]":
    """A JSON object that can be made again, so a missing or damaged file reads as empty."""
    try:
        with open(path, "rb") as file:
            state = from_json(file.read().decode())
    except (OSError, ValueError):
        return {}
    return state if isinstance(state, dict) else {}


def read_choice(path: str, unmade: "dict[str, Any]") -> "dict[str, Any]":
    """What the person chose, which cannot be made again. Only a damaged file reads as empty."""
    return read_state(path) if os.path.lexists(path) else unmade


def file_name(*parts: object) -> str:
    """A safe name for any values. hashlib would cost a hook more than all else that it does here."""
    number = int.from_bytes(to_json(parts).encode(), "big") % (2**127 - 2721)
    return f"{number:032x}"


class Remote:
    def __init__(self, home: str, url: str, token: str, folder: str = "") -> None:
        self.home, self.token = home, token.strip()
        self.url = url.strip().rstrip("/").removesuffix("/mcp")
        # The name is made from the token's id, and from nothing secret.
        self.folder = folder or os.path.join(home, REMOTES_FOLDER, file_name(self.url, self.token.rpartition("_")[0]))


def find_remote(home: str) -> Remote | None:
    parent = os.path.dirname(home)
    if os.path.basename(parent) == REMOTES_FOLDER:
        # With its file gone it is still no local home, and its calls fail.
        saved = read_state(os.path.join(home, REMOTE_FILE))
        return Remote(os.path.dirname(parent), saved.get("url", ""), saved.get("token", ""), home)
    url = os.environ.get("SUBSTRATE_REMOTE")
    return Remote(home, url, os.environ.get("SUBSTRATE_TOKEN", "")) if url else None


def local_home(home: str) -> str:
    """Where this machine's switches are, also for a home that stands for a remote service."""
    remote = find_remote(home)
    return remote.home if remote else home


def is_loopback(host: str | None) -> bool:
    return host in ("localhost", "127.0.0.1", "::1", "[::1]")


def add_to_spool(home: str, message: "dict[str, Any]") -> None:
    """After all that waits, also when the clock has been set back."""
    last = max(
        (int(name[:20]) for name in map(os.path.basename, spooled(home)[-1:]) if name[:20].isdecimal()), default=0
    )
    at = time.time_ns()
    if at <= last:
        at = last + 1000
        if "sent_at" in message["arguments"]:
            message = message | {"arguments": message["arguments"] | {"sent_at": at / 1e9}}
    write_private(os.path.join(home, "spool", f"{at:020}-{message['key']}.json"), to_json(message), durable=False)


def spooled(home: str) -> list[str]:
    """Paths, oldest first."""
    folder = os.path.join(home, "spool")
    try:
        return [
            os.path.join(folder, name)
            for name in sorted(os.listdir(folder))
            if name[0] != "." and name.endswith(".json")
        ]
    except OSError:
        return []
