"""Has Neo4j plan the queries that hooks wait for. A cold JVM needs seconds for that, which a hook does not have."""

from substrate.graph.queries import queries
from substrate.memory.engine import Call, Engine
from substrate.model.caller import Caller
from substrate.model.ids import new_id
from substrate.operations import perform

_OF_HOOKS = (
    "update_session", "session_state", "news", "unfinished_sessions", "record_activity", "files_changed_elsewhere",
    "lock_head", "add_records", "add_chunks", "append_events", "shortlist", "count_stamped", "stamped_chunks",
    "states_of_hits", "unsettle_chunks",
)  # fmt: skip


def warm_up(engine: Engine) -> None:
    """It reads an identity that does not exist, and only explains the rest, so nothing is written."""
    caller = Caller(identity=new_id(), session=new_id())
    for arguments in ({}, {"task": "warm up"}):
        perform(Call(engine, caller, "briefing", new_id()), arguments)
    for name in _OF_HOOKS:
        engine.database.execute(queries()[name].replace("CYPHER 25", "CYPHER 25 EXPLAIN"))
