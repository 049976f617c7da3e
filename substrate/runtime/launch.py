"""Starting and stopping the one service of a home."""

import os
import subprocess
import sys
import threading
import time

from filelock import FileLock, Timeout

from substrate.model.errors import SubstrateError
from substrate.runtime import processes
from substrate.runtime.home import Home, read_state
from substrate.runtime.settings import Settings

_LISTEN_SECONDS = 60
_LOG_BYTES = 4 << 20


def start(home: Home, *, adopt_settings: bool = False) -> None:
    """Return once a service has written its address. Of racing callers one starts it, and the rest find it."""
    try:
        home.create()
        with FileLock(home.start_lock):
            if not _locked(home):
                # The service would only be able to log a bad setting, so it is refused here.
                Settings.saved(home).overlaid(os.environ)
                _await_address(home, spawn(home, adopt_settings=adopt_settings))
    except OSError as error:
        raise SubstrateError(
            "BAD_HOME", f"{home.path} cannot be used ({error}); set SUBSTRATE_HOME to a folder that you own"
        ) from None


def spawn(home: Home, *, adopt_settings: bool = False) -> subprocess.Popen[bytes]:
    if home.log.exists() and home.log.stat().st_size > _LOG_BYTES:
        home.log.replace(home.log.with_suffix(".old.log"))
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    with home.log.open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "mcp_server.service", home.path, *["--adopt"] * adopt_settings],
            env=os.environ | {"MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1"},
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=flags,
        )
    # A long-lived caller must not collect zombies.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def stop(home: Home) -> bool:
    """End the service and its Neo4j. Return whether the service was running."""
    if not home.path.is_dir():
        return False
    with FileLock(home.start_lock):
        address = read_state(home.address)
        was_running = processes.find(address) is not None
        processes.end(address, grace=60)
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
