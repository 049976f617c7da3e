"""The caller's side of the four nouns: which identity, project, agent and session a call belongs to."""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def describe_caller(
    *,
    identity: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    folder: str | None = None,
) -> "dict[str, Any]":
    """Arguments come first, then variables, then what can be seen from here."""
    return describe_project(project, folder or os.getcwd()) | {
        "identity": identity or os.environ.get("SUBSTRATE_IDENTITY"),
        "agent": agent or os.environ.get("SUBSTRATE_AGENT"),
        "session": session or os.environ.get("SUBSTRATE_SESSION") or os.urandom(8).hex(),
    }


def describe_project(project: str | None, folder: "str | os.PathLike[str]") -> "dict[str, Any]":
    name = project or os.environ.get("SUBSTRATE_PROJECT")
    key, seen = repository(os.fspath(folder)) or (None, None)
    return {"project_key": key if name in (None, "", seen) else None, "project_name": name or seen}


def repository(folder: "str | os.PathLike[str]") -> tuple[str, str] | None:
    """The key and the name of the git repository that holds a folder."""
    if not (git_folder := _git_folder(os.path.realpath(folder))):
        return None
    top = os.path.dirname(git_folder) if os.path.basename(git_folder) == ".git" else git_folder
    origin = _origin(git_folder)
    # A clone of a local folder is the project that the folder is.
    for _ in range(4):
        upstream = os.path.join(top, origin.removeprefix("file://"))
        if origin and os.path.isdir(upstream):
            origin = _origin(os.path.join(upstream, ".git")) or _origin(upstream)
    if key := normalise_origin(origin):
        return key, key.rpartition("/")[2]
    root = _root_commit(folder)
    return f"commit:{root}" if root else f"path:{top}", os.path.basename(top)


def _git_folder(folder: str) -> str | None:
    """The one that worktrees share. The files are read here, since starting git would slow every hook."""
    while not os.path.exists(path := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    if os.path.isfile(path):
        path = os.path.join(folder, _read(path).removeprefix("gitdir:").strip())
    return os.path.realpath(os.path.join(path, _read(os.path.join(path, "commondir")).strip()))


def _origin(git_folder: str) -> str:
    section = _read(os.path.join(git_folder, "config")).partition('[remote "origin"]')[2].partition("\n[")[0]
    settings = (line.partition("=") for line in section.splitlines())
    return next((value.strip().strip('"') for name, _, value in settings if name.strip().lower() == "url"), "")


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def normalise_origin(url: str) -> str:
    """One spelling for SSH and HTTPS addresses, without the credentials that they may hold."""
    if not url:
        return ""
    address, has_scheme = re.subn(r"^[a-z+]+://", "", url.strip().lower())
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):\d*/?" if has_scheme else r"^([^/:]+):/?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git")


def _root_commit(folder: "str | os.PathLike[str]") -> str:
    import subprocess

    command = ["git", "-C", os.fspath(folder), "rev-list", "--max-parents=0", "--first-parent", "HEAD"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=3)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode().strip()
