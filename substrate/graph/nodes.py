"""neomodel classes: typed, read-only access for people. A write made any other way than through the operations
would fail `verify`, so these refuse to make one.
"""

import atexit
import os
from typing import Any, ClassVar, NoReturn, TypeVar

from neomodel import (
    ArrayProperty,
    BooleanProperty,
    FloatProperty,
    IntegerProperty,
    NodeSet,
    RelationshipFrom,
    RelationshipTo,
    StringProperty,
    StructuredNode,
    StructuredRel,
    ZeroOrMore,
    db,
    get_config,
)

from substrate.graph.access import chosen_identity, open_database
from substrate.graph.database import Database
from substrate.model.errors import SubstrateError
from substrate.runtime.home import Home

__all__ = ["Calibration", "Checkpoint", "Link", "Memory", "Mistake", "Note", "Reflection", "Tattoo", "connect"]
N = TypeVar("N", bound=StructuredNode)


class _Nodes:
    """`Memory.nodes`: those of the connected identity, else of the one that a call would get."""

    database: ClassVar[Database | None] = None
    identity: ClassVar[str] = ""

    def __get__(self, _: object, owner: type[N]) -> NodeSet[N]:
        return NodeSet[N](owner).filter(identity=self.identity or chosen_identity())


def connect(*, home: str | os.PathLike[str] | None = None, identity: str | None = None) -> None:
    """Point the classes at one identity. The service is started if it is down."""
    name, database = chosen_identity(identity), open_database(Home(home))
    get_config().database_name = database._name
    db.set_connection(driver=database._driver)
    _disconnect()
    _Nodes.database, _Nodes.identity = database, name


@atexit.register
def _disconnect() -> None:
    if _Nodes.database:
        _Nodes.database.close()


def _refuse(*_: object, **__: object) -> NoReturn:
    raise SubstrateError("READ_ONLY", "these classes only read; write with substrate.Substrate")


def _texts() -> Any:
    return ArrayProperty(StringProperty())


class _ReadOnlyLinks(ZeroOrMore):
    connect = disconnect = disconnect_all = reconnect = replace = _refuse


class Link(StructuredRel):
    uid = StringProperty(db_property="id")
    label = StringProperty()
    status = StringProperty()
    valid_from = StringProperty()
    valid_until = StringProperty()
    recorded_at = StringProperty()
    event = IntegerProperty()

    save = _refuse


def _to(relation: str) -> Any:
    return RelationshipTo("Memory", relation, cardinality=_ReadOnlyLinks, model=Link)


def _from(relation: str) -> Any:
    return RelationshipFrom("Memory", relation, cardinality=_ReadOnlyLinks, model=Link)


class Memory(StructuredNode):
    """neomodel keeps the name `id` for itself, so a memory's id is `uid` here."""

    uid = StringProperty(db_property="id")
    identity = StringProperty()
    kind = StringProperty()
    content = StringProperty()
    title = StringProperty()
    tags = _texts()
    importance = IntegerProperty()
    confidence = FloatProperty()
    project = StringProperty()
    agent = StringProperty()
    agents = _texts()
    session = StringProperty()
    origin = StringProperty()
    quote = StringProperty()
    reason = StringProperty()
    merged = BooleanProperty()
    swings = BooleanProperty()
    imported_from = StringProperty()
    ref = StringProperty()
    metadata = StringProperty()
    status = StringProperty()
    tier = StringProperty()
    depth = IntegerProperty()
    at = StringProperty()
    valid_from = StringProperty()
    valid_until = StringProperty()
    recorded_at = StringProperty()
    event = IntegerProperty()

    derived_from = _to("DERIVED_FROM")
    supports = _from("DERIVED_FROM")
    supersedes = _to("SUPERSEDES")
    superseded_by = _from("SUPERSEDES")
    corrects = _to("CORRECTS")
    corrected_by = _from("CORRECTS")
    contradicts = _to("CONTRADICTS")
    contradicted_by = _from("CONTRADICTS")
    relates_to = _to("RELATES_TO")
    related_from = _from("RELATES_TO")
    follows = _to("FOLLOWS")

    nodes = _Nodes()

    save = delete = _refuse
    create = create_or_update = get_or_create = bulk_save = staticmethod(_refuse)
    _bulk_create = _bulk_create_or_update = _bulk_get_or_create = staticmethod(_refuse)


class Note(Memory):
    author = StringProperty()
    thread = StringProperty()
    position = IntegerProperty()


class Tattoo(Memory):
    name = StringProperty()
    core = BooleanProperty()


class Calibration(Memory):
    domain = StringProperty()
    generalization = StringProperty()
    failure_mode = StringProperty()
    origin_source = StringProperty(db_property="source")
    pattern_id = StringProperty()
    directive = BooleanProperty()
    promoted = BooleanProperty()
    was_regressed = BooleanProperty()


class Mistake(Memory):
    pattern = StringProperty()
    signal = StringProperty()
    correction = StringProperty()
    domain = StringProperty()
    pattern_id = StringProperty()
    occasion_session = StringProperty()
    occasion_at = StringProperty()


class Reflection(Memory):
    next_actions = _texts()


class Checkpoint(Memory):
    decisions = _texts()
    in_progress = _texts()
    unresolved = _texts()
    files = _texts()
    snippets = _texts()
    texture = StringProperty()
    mood = StringProperty()
    final = BooleanProperty()
    automatic = BooleanProperty()
    task_seen = BooleanProperty()
