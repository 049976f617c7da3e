"""What a home is running, found without starting anything."""

from contextlib import closing
from typing import Any

from substrate.model.errors import SubstrateError
from substrate.runtime import processes
from substrate.runtime.channel import Channel
from substrate.runtime.home import Home
from substrate.runtime.home_path import read_state
from substrate.runtime.neo4j_server import ManagedNeo4j
from substrate.runtime.settings import Settings

_NEO4J_FIELDS = ("uri", "user", "password_file", "pid", "browser_url")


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
