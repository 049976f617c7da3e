"""Starting and stopping the one service of a home, and finding out what runs."""

import os
import subprocess
import threading
import time
from contextlib import closing
from typing import Any

from filelock import FileLock, Timeout

from substrate.home.files import read_state
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.model.errors import SubstrateError
from substrate.server import processes
from substrate.server.neo4j import ManagedNeo4j
from substrate.transport.channel import Channel
from substrate.transport.spawn import SERVICE, spawn

_LISTEN_SECONDS = 60
_NEO4J_FIELDS = ("uri", "user", "password_file", "pid", "browser_url")


def start(home: Home, *, adopt_settings: bool = False) -> None:
    """Return once a service has written its address. Of racing callers one starts it, and the rest find it."""
    try:
        home.create()
        with FileLock(home.start_lock):
            if not _locked(home):
                # The service would only be able to log a bad setting, so it is refused here.
                Settings.saved(home).overlaid(os.environ)
                child = spawn(str(home.path), adopt_settings=adopt_settings)
                # A long-lived caller must not collect zombies.
                threading.Thread(target=child.wait, daemon=True).start()
                _await_address(home, child)
    except OSError as error:
        raise SubstrateError(
            "BAD_HOME", f"{home.path} cannot be used ({error}); set SUBSTRATE_HOME to a folder that you own"
        ) from None


def stop(home: Home) -> bool:
    """End the service and its Neo4j. Return whether the service was running."""
    if not home.path.is_dir():
        return False
    with FileLock(home.start_lock):
        was_running, deadline = False, time.monotonic() + _LISTEN_SECONDS
        while time.monotonic() < deadline:
            address = read_state(home.address)
            if processes.find(address):
                processes.end(address, grace=60)
                was_running = True
            # A service that a hook has just woken takes a second to reach its lock and write its address.
            elif _locked(home) or processes.is_running(SERVICE, home.path):
                time.sleep(0.05)
            else:
                break
        processes.end(read_state(home.neo4j / "process.json"))
        home.address.unlink(missing_ok=True)
    return was_running


def _locked(home: Home) -> bool:
    try:
        with FileLock(home.service_lock, timeout=0):
            return False
    except Timeout:
        return True


def _await_address(home: Home, child: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _LISTEN_SECONDS
    while child.returncode is None and time.monotonic() < deadline:
        if processes.find(read_state(home.address)):
            return
        time.sleep(0.02)
    if child.returncode != 0:
        raise SubstrateError("SERVICE_FAILED", f"the service did not start; see {home.log}")


def read_status(home: Home) -> dict[str, Any]:
    address = read_state(home.address)
    running = processes.find(address) is not None
    try:
        with closing(Channel(home.address, 3, only_looking=True)) as channel:
            found = channel.ask({"operation": "status"}, 3)
    except (OSError, SubstrateError):
        settings = Settings.saved(home)
        found = {
            "phase": "not answering" if running else "stopped",
            "neo4j": neo4j_status(settings, ManagedNeo4j(home, settings)),
            "embedder": {"name": settings.embedder, "state": "stopped", "detail": ""},
        }
    service = {name: address[name] if running else None for name in ("pid", "version")}
    return {
        "home": str(home.path),
        "service": {"running": running, "phase": found["phase"], **service},
        "neo4j": dict.fromkeys(_NEO4J_FIELDS) | found["neo4j"],
        "embedder": found["embedder"],
    }


def neo4j_status(settings: Settings, managed: ManagedNeo4j | None) -> dict[str, Any]:
    if managed and not settings.neo4j_uri:
        return managed.status()
    return {"managed": False, "uri": settings.neo4j_uri, "user": settings.neo4j_user}
