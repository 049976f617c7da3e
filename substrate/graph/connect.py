"""A home's database, for what reads it from outside the service: notebooks, and Neo4j Browser."""

from collections.abc import Callable
from contextlib import closing

from substrate.graph.database import Database
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.home.workplace import describe_caller
from substrate.model.requests import Caller
from substrate.server.neo4j import USER, ManagedNeo4j
from substrate.transport.client import Client


def chosen_identity(identity: str | None = None) -> str:
    """The one that a call would get."""
    return Caller.read(describe_caller(identity=identity)).identity


def open_database(home: Home, report: Callable[[str], None] | None = None) -> Database:
    """Start the service if it is down, and connect to its Neo4j."""
    with closing(Client(home, report=report)) as client:
        client.send({"operation": "ready"})
        uri = client.send({"operation": "status"})["neo4j"]["uri"]
    settings = Settings.saved(home)
    if settings.neo4j_uri:
        return Database(uri, settings.neo4j_user, settings.neo4j_password, settings.neo4j_database)
    return Database(uri, USER, ManagedNeo4j(home, settings).password)
