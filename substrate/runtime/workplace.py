"""The caller's side of the four nouns: which identity, project, agent and session a call belongs to."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any


def describe_caller(
    *,
    identity: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    session: str | None = None,
    folder: Path | None = None,
) -> dict[str, Any]:
    """Arguments come first, then variables, then what can be seen from here."""
    name = project or os.environ.get("SUBSTRATE_PROJECT")
    key, seen = repository(folder or Path.cwd()) or (None, None)
    return {
        "identity": identity or os.environ.get("SUBSTRATE_IDENTITY"),
        "agent": agent or os.environ.get("SUBSTRATE_AGENT"),
        "session": session or os.environ.get("SUBSTRATE_SESSION") or os.urandom(8).hex(),
        "project_key": key if name in (None, "", seen) else None,
        "project_name": name or seen,
    }


def repository(folder: Path) -> tuple[str, str] | None:
    """The key and the name of the git repository that holds a folder."""
    common = _git(folder, "rev-parse", "--git-common-dir")
    if not common:
        return None
    if origin := _git(folder, "config", "--get", "remote.origin.url"):
        # A clone of a local folder is the project that the folder is.
        upstream = folder / origin.removeprefix("file://")
        if not upstream.is_dir():
            key = normalise_origin(origin)
            return key, key.rpartition("/")[2]
        if further := _git(upstream, "config", "--get", "remote.origin.url"):
            key = normalise_origin(further)
            if not (upstream / further).is_dir():
                return key, key.rpartition("/")[2]
    git_folder = (folder / common).resolve()
    top = git_folder.parent if git_folder.name == ".git" else git_folder
    root = _git(folder, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return f"commit:{root}" if root else f"path:{top}", top.name


def normalise_origin(url: str) -> str:
    """One spelling for SSH and HTTPS addresses, without the credentials that they may hold."""
    address, has_scheme = re.subn(r"^[a-z+]+://", "", url.strip().lower())
    address = re.sub(r"^[^/]*@", "", address)
    address = re.sub(r"^([^/:]+):\d*/?" if has_scheme else r"^([^/:]+):/?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git")


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, stdin=subprocess.DEVNULL, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
