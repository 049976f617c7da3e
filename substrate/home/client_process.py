"""Ties an MCP server to the session that the hooks of the same client process last saw begin a turn."""

import json
import os

from substrate.home.files import read_state, write_private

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


def record_session(home: str, process: str, session: str, folder: str) -> None:
    current = {"session": session, "folder": folder}
    if recorded_session(home, process) != current:
        write_private(os.path.join(home, "processes", f"{process}.json"), json.dumps(current), durable=False)


def recorded_session(home: str, process: str | None) -> dict[str, str]:
    """Its `session` and its `folder`, or nothing."""
    return read_state(os.path.join(home, "processes", f"{process}.json")) if process else {}
