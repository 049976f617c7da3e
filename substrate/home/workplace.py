"""The caller's side of the four nouns: which identity, project, agent and session a call belongs to, and whether
hooks are to leave that project alone.

An origin that changed before this home saw the checkout is looked for in its other remotes, its reflog and FETCH_HEAD.
"""

import os

from substrate.home.files import file_name, home_path, read_state, to_json, write_private
from substrate.model.local_zone import local_zone

_KEYS_KEPT = 32
_UNKNOWN = "unknown"
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
_GO_BETWEENS = {
    "sh",
    "bash",
    "dash",
    "zsh",
    "fish",
    "env",
    "timeout",
    "uv",
    "uvx",
    "cmd",
    "powershell",
    "pwsh",
    "substrate",
}


def describe_caller(
    *,
    identity: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    folder: str | None = None,
    home: "str | os.PathLike[str] | None" = None,
) -> "dict[str, Any]":
    """Arguments come first, then variables, then what can be seen from here."""
    return describe_project(project, folder or os.getcwd(), home) | {
        "identity": identity or os.environ.get("SUBSTRATE_IDENTITY"),
        "agent": agent or os.environ.get("SUBSTRATE_AGENT"),
        "session": session or os.environ.get("SUBSTRATE_SESSION") or os.urandom(8).hex(),
        "zone": local_zone(),
    }


def describe_project(
    project: str | None, folder: "str | os.PathLike[str]", home: "str | os.PathLike[str] | None" = None
) -> "dict[str, Any]":
    name = project or os.environ.get("SUBSTRATE_PROJECT")
    checkout = checkout_of(os.path.realpath(folder))
    if checkout:
        key, own_name, other_keys = _recognise(git_folders(checkout)[1], os.fspath(folder), home_path(home))
        if not name or name == own_name:
            return {"project_key": key, "project_name": own_name, "other_keys": other_keys, "checkout": checkout}
    return {"project_key": None, "project_name": name or None, "other_keys": [], "checkout": checkout}


def _recognise(git_folder: str, folder: str, home: str) -> tuple[str, str, list[str]]:
    """A checkout's key, its name, and the other keys under which its memories may have been stored.

    The home keeps every key that a checkout has had, since a remote can change and a folder can move.
    """
    top = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else git_folder
    file = os.path.join(home, "checkouts", file_name(_birthmark(git_folder)) + ".json")
    kept = read_state(file)
    origin = normalise_origin(_first_origin(git_folder, top))
    # Starting git is slow, so it is asked again only where the root commit is the key.
    root = (origin and kept.get("root")) or _root_commit(folder, seconds=1 if origin else 3)
    if root == _UNKNOWN:
        root = kept.get("root") or root
    roots = [f"commit:{root}"] if root and root != _UNKNOWN else []
    present = [key for key in (origin, *roots, f"path:{top}") if key]
    name = origin.rpartition("/")[2] or os.path.basename(top)
    earlier = kept.get("keys") or _traces(git_folder, top, name, home)
    keys = list(dict.fromkeys([*present, *earlier]))[:_KEYS_KEPT]
    if kept != {"root": root, "keys": keys}:
        try:  # noqa: SIM105 (importing contextlib would slow every hook)
            write_private(file, to_json({"root": root, "keys": keys}), durable=False)
        except OSError:
            pass
    return keys[0], name, keys[1:]


def _birthmark(git_folder: str) -> object:
    """Lasts through a rename. A deleted checkout's inode is used again, so the time of `git init` is part of it."""
    try:
        return os.stat(git_folder).st_ino, os.stat(os.path.join(git_folder, "description")).st_mtime_ns
    except OSError:
        return git_folder


def _traces(git_folder: str, top: str, name: str, home: str) -> list[str]:
    """Keys that a checkout had before this home first saw it, as git and the hooks' files still show them."""
    import re

    with_urls = (_read(os.path.join(git_folder, file)) for file in ("config", "logs/HEAD", "FETCH_HEAD"))
    urls = re.findall(r"(?:\burl = |\tclone: from |' of )(\S+)$", "\n".join(with_urls), re.MULTILINE)
    # One of another name is a template that it was cloned from, or a library that it fetches.
    names = {name.lower(), os.path.basename(top).lower()}
    keys = [key for key in map(normalise_origin, urls) if key.rpartition("/")[2] in names]
    sessions = os.path.join(home, "sessions")
    born = os.path.join(git_folder, "description")
    for entry in os.scandir(sessions) if os.path.isdir(sessions) and os.path.exists(born) else ():
        session = read_state(entry.path)
        key = (session.get("place") or {}).get("project_key")
        if key and session.get("folder") == top and entry.stat().st_mtime > os.path.getmtime(born):
            keys.append(key)
    return keys


def origin_of(checkout: str) -> str:
    """Its address, in the one spelling, or nothing."""
    return normalise_origin(_first_origin(git_folders(checkout)[1], checkout))


def _first_origin(git_folder: str, top: str) -> str:
    """A clone of a local folder is the project that the folder is."""
    origin = _origin(git_folder)
    for _ in range(4):
        upstream = os.path.join(top, origin.removeprefix("file://"))
        if origin and os.path.isdir(upstream):
            origin = _origin(os.path.join(upstream, ".git")) or _origin(upstream)
    return origin


def checkout_of(folder: str) -> str | None:
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def git_folders(checkout: str) -> tuple[str, str]:
    """Its own, and the one that worktrees share. The files are read here, since starting git would slow every hook."""
    own = os.path.join(checkout, ".git")
    if os.path.isfile(own):
        own = os.path.join(checkout, _read(own).removeprefix("gitdir:").strip())
    return own, os.path.realpath(os.path.join(own, _read(os.path.join(own, "commondir")).strip()))


def head_of(checkout: str | None) -> "dict[str, Any]":
    """Its `branch` and its `commit`, as far as it has them. A detached head has no branch."""
    if not checkout:
        return {}
    own, shared = git_folders(checkout)
    head = _read(os.path.join(own, "HEAD")).strip()
    if head == "ref: refs/heads/.invalid":
        # The references are in a table that only git reads.
        commit, _, head = ask_git(checkout, 1, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").partition("\n")
    elif head.startswith("ref: refs/heads/") and ".." not in head:
        head = head.removeprefix("ref: ")
        commit = _read(os.path.join(shared, head)).strip() or _packed(shared, head)
    else:
        commit = head
    found = {}
    if head.startswith("refs/heads/") and len(head.encode()) < 500:
        found["branch"] = head.removeprefix("refs/heads/")
    if len(commit) in (40, 64) and not commit.strip("0123456789abcdef"):
        found["commit"] = commit
    return found


def _packed(git_folder: str, reference: str) -> str:
    # The file is sorted, so branches come before the remotes and tags that can make it long.
    before, found, _ = _read(os.path.join(git_folder, "packed-refs")).partition(f" {reference}\n")
    return before.rpartition("\n")[2] if found else ""


def _origin(git_folder: str) -> str:
    section = _read(os.path.join(git_folder, "config")).partition('[remote "origin"]')[2].partition("\n[")[0]
    settings = (line.partition("=") for line in section.splitlines())
    return next((value.strip().strip('"') for name, _, value in settings if name.strip().lower() == "url"), "")


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""


def normalise_origin(url: str) -> str:
    """One spelling for SSH and HTTPS addresses, without the credentials that they may hold."""
    if not url:
        return ""
    import re

    address, has_scheme = re.subn(r"^[a-z+]+://", "", url.strip().lower())
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):\d*/?" if has_scheme else r"^([^/:]+):/?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git")


def _root_commit(folder: str, seconds: float) -> str:
    """Empty before the first commit, and unknown where the history is too long to walk."""
    return ask_git(folder, seconds, "rev-list", "--max-parents=0", "--first-parent", "HEAD")


def ask_git(folder: str, seconds: float, *arguments: str) -> str:
    """What it prints. Nothing if it fails, and "unknown" if it takes too long."""
    import subprocess

    command = ["git", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=seconds)
    except subprocess.TimeoutExpired:
        return _UNKNOWN
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()


def ignored_keys(home: str) -> list[str]:
    return list(read_state(os.path.join(home, "ignored.json")).get("keys", []))


def is_ignored(home: str, place: "dict[str, Any]", folder: str) -> bool:
    """A project stays ignored under every key that it has had."""
    keys = ignored_keys(home)
    inside = any(f"path:{folder}{os.sep}".startswith(key + os.sep) for key in keys)
    return inside or not set(keys).isdisjoint(keys_of(place))


def keys_of(place: "dict[str, Any]") -> list[str]:
    return [place["project_key"] or f"name:{(place['project_name'] or '').casefold()}", *place.get("other_keys", ())]


def set_ignored(home: str, keys: list[str], *, ignored: bool) -> None:
    chosen = {*ignored_keys(home), *keys} if ignored else set(ignored_keys(home)) - set(keys)
    write_private(os.path.join(home, "ignored.json"), to_json({"keys": sorted(chosen)}))


def _describe(pid: int) -> tuple[str, int, int] | None:
    """A live process's name, parent and start time."""
    try:
        if os.path.isdir("/proc/self"):
            with open(f"/proc/{pid}/stat", "rb") as file:
                name, _, rest = file.read().partition(b"(")[2].rpartition(b")")
            fields = rest.split()
            return None if fields[0] == b"Z" else (name.decode(errors="replace"), int(fields[1]), int(fields[19]))
        import psutil

        process = psutil.Process(pid)
        return process.name().removesuffix(".exe"), process.ppid(), int(process.create_time())
    except Exception:
        return None


def client_process() -> str | None:
    """The nearest ancestor that is not a shell or a launcher, as "PID-START"."""
    pid = os.getppid()
    while pid > 1 and (found := _describe(pid)):
        name, parent, started = found
        if name not in _GO_BETWEENS:
            return f"{pid}-{started}"
        pid = parent
    return None


def is_alive(process: str) -> bool:
    pid, _, started = process.partition("-")
    found = _describe(int(pid))
    return found is not None and str(found[2]) == started


def record_session(home: str, process: str, identity: str, session: str, folder: str) -> None:
    current = {"identity": identity, "session": session, "folder": folder}
    if recorded_session(home, process, identity) != current:
        write_private(os.path.join(home, "processes", f"{process}.json"), to_json(current), durable=False)


def recorded_session(home: str, process: str | None, identity: str) -> dict[str, str]:
    """Its `session` and its `folder`, or nothing. What one identity's hooks saw must not place another's writes."""
    recorded = read_state(os.path.join(home, "processes", f"{process}.json")) if process else {}
    return recorded if recorded.get("identity") == identity else {}
