"""The one long-lived process of a home. Callers start it; `python -m substrate.service.daemon HOME` is its entry."""

import hmac
import json
import logging
import os
import secrets
import signal
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from substrate.home.files import START_FAILURE, write_private
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.model import limits, version
from substrate.model.errors import DownloadingError, SubstrateError
from substrate.model.version import __version__, release
from substrate.model.wire import CallMessage, Hello, ServiceMessage, WireMessage
from substrate.server import processes
from substrate.service.supervisor import Supervisor
from substrate.transport.channel import encode
from substrate.transport.spawn import spawn

_log = logging.getLogger("substrate.service")
_HELLO_BYTES, _HELLO_SECONDS = 1 << 20, 10
_FAILED_SECONDS = 20
_TRIM_SECONDS = 10
_SETTLE_SECONDS = 3


class Service(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(("127.0.0.1", 0), CallerConnection)
        self.supervisor = supervisor
        self.token, self.greeting = secrets.token_hex(32), secrets.token_hex(16)

    def publish(self) -> None:
        address = {"port": self.server_address[1], "token": self.token, "greeting": self.greeting}
        described = processes.describe(os.getpid()) | {"version": __version__}
        write_private(self.supervisor.home.address, json.dumps(address | described))

    def retire(self) -> None:
        """Refuse new callers, who then start the next service."""
        self.supervisor.stopping.set()

    def should_end(self) -> bool:
        supervisor = self.supervisor
        patience = _FAILED_SECONDS if supervisor.failure else supervisor.settings.idle_seconds
        idle = bool(patience) and supervisor.traffic.idle_seconds > patience
        # With its address gone, nobody can reach it. On Windows that is how `substrate down` asks it to end.
        return idle or not supervisor.home.address.exists()

    def admit(self, hello: Hello) -> Mapping[str, object]:
        if not hmac.compare_digest(str(hello.get("token")).encode(), self.token.encode()):
            raise SubstrateError("UNAUTHORIZED", "the token is not this service's")
        if self.supervisor.stopping.is_set() or (
            hello["environment"] is not None and release(hello["version"]) > release(__version__)
        ):
            self.retire()
            raise SubstrateError("SERVICE_UNAVAILABLE", "the service is making way for another; try again")
        self.supervisor.settings.require_agreement(hello["environment"] or {})
        return {}

    def answer(self, message: WireMessage) -> Mapping[str, object]:
        supervisor = self.supervisor
        if message["operation"] == "status":
            return supervisor.status()
        try:
            if message["operation"] == "ready":
                # It waits for the warm-up, so the warm-up must not give way to it.
                supervisor.traffic.stay_awake()
                supervisor.require_ready()
                return {}
            with supervisor.traffic.call():
                return self._perform(message)
        except SubstrateError as error:
            if error.code == "DATABASE_UNAVAILABLE" and supervisor.restarting:
                raise SubstrateError("STARTING", "restarting Neo4j; try again in a moment") from error
            raise

    def _perform(self, message: WireMessage) -> Mapping[str, object]:
        supervisor = self.supervisor
        engine = supervisor.engine()
        # Loading these takes a second, which must not come before Neo4j is launched.
        from substrate.access.tokens import Grants
        from substrate.engine.call import Call
        from substrate.model.requests import Caller
        from substrate.operations import perform

        if message["operation"] == "grants":
            asked = cast(ServiceMessage, message)
            return {"it": Grants(engine.database, engine.ledger).answer(asked["action"], asked["arguments"])}
        message = cast(CallMessage, message)
        call = Call(engine, Caller.read(message["caller"]), message["operation"], message["key"])
        assert supervisor.upkeep
        landed = supervisor.upkeep.land_spool(call.caller.identity, before=call.operation)
        if call.operation == "erase" and not landed:
            # What is still in the spool may hold the words, and would outlive the erasure.
            raise SubstrateError("SERVICE_UNAVAILABLE", "hooks' events are still waiting to be stored; try again")
        return perform(call, message["arguments"]).as_json()


class CallerConnection(socketserver.StreamRequestHandler):
    server: Service
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            self.connection.settimeout(_HELLO_SECONDS)
            self.wfile.write(self.server.greeting.encode() + b"\n")
            if not self._serve(self.server.admit, _HELLO_BYTES):
                return
            self.connection.settimeout(None)
            while self._serve(self.server.answer, limits.REQUEST_BYTES) is not None:
                pass
        except OSError:
            pass

    def _serve(self, respond: Callable[[Any], Mapping[str, object]], most: int) -> bool | None:
        """Whether one request succeeded, or None when the caller has gone."""
        line = self.rfile.readline(most)
        if not line.endswith(b"\n"):
            return None
        supervisor = self.server.supervisor
        try:
            self.wfile.write(encode({"reply": respond(json.loads(line))}))
            return True
        except SubstrateError as refusal:
            error = refusal
        except Exception as fault:
            _log.exception("a call failed")
            error = SubstrateError(
                "INTERNAL",
                f"{type(fault).__name__} in the service; run `substrate verify`, and see {supervisor.home.log}",
            )
        if error is supervisor.failure:
            # Its caller now knows why it could not start, and the next one may have mended that.
            self.server.retire()
        fields = {"code": error.code, "message": error.message, "downloading": isinstance(error, DownloadingError)}
        self.wfile.write(encode({"error": fields}))
        return False


class Installation:
    """Notices that the package was installed anew under the running service.

    The version number cannot tell: an install from a git URL brings new code under the same number.
    """

    def __init__(self, marker: Path = Path(version.__file__)) -> None:
        """Installers rewrite every file, so it is enough to watch the `marker`."""
        self._marker = marker
        self._loaded = _stamp(marker)
        self._seen: object = None
        self._seen_at = 0.0

    def is_replaced(self, now: float | None = None) -> bool:
        """True only once the files have stopped changing, since a half-written package would not start."""
        now = time.monotonic() if now is None else now
        present = _stamp(self._marker)
        seen = present, _stamp(self._marker.parents[2])
        if seen != self._seen:
            self._seen, self._seen_at = seen, now
        return present not in (None, self._loaded) and now - self._seen_at >= _SETTLE_SECONDS


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def run(home: Home, *, adopt_settings: bool) -> bool:
    """Return whether it ended to make way for newly installed code."""
    installation, upgraded = Installation(), False
    settings = Settings.saved(home)
    if adopt_settings or not home.settings.exists():
        settings = settings.overlaid(os.environ)
    supervisor = Supervisor(home, settings)
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: supervisor.stopping.set())
    service = Service(supervisor)
    threading.Thread(target=service.serve_forever, daemon=True).start()
    service.publish()
    supervisor.start()
    trimmed = 0.0
    try:
        while not supervisor.stopping.wait(0.25) and not service.should_end():
            if installation.is_replaced():
                upgraded = True
                break
            if time.monotonic() - trimmed > _TRIM_SECONDS:
                trimmed = time.monotonic()
                processes.release_free_memory()
        service.retire()
        supervisor.traffic.await_lull(3)
    finally:
        supervisor.stop()
        home.address.unlink(missing_ok=True)
    return upgraded


def main(path: str, *flags: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    # Neo4j's driver loads pandas if it can, which would cost the service a second and 40 MB.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]
    home = Home(path)
    try:
        lock = FileLock(home.service_lock).acquire(timeout=0.5)
    except Timeout:
        return
    with lock:
        try:
            upgraded = run(home, adopt_settings="--adopt" in flags)
        except SubstrateError as error:
            write_private(home.path / START_FAILURE, str(error))
            raise
        if upgraded:
            # The next session must not be the one that waits for a cold service.
            lock.lock.release()
            spawn(path)
        # Threads may be deep in a download or a model, and nothing that they hold needs saving.
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
