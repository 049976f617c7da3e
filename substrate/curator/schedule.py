"""When the curator runs by itself. What is due is read off the graph, so a run missed while asleep is caught up."""

from datetime import datetime, timedelta

from substrate.curator.curate import curate
from substrate.memory.engine import Call, Engine
from substrate.model import clock
from substrate.model.caller import Caller
from substrate.model.curating import Curate, RunReport
from substrate.model.ids import new_id

_NIGHT_HOUR = 3


def curate_if_due(engine: Engine, identity: str) -> RunReport | None:
    call, now = Call(engine, Caller(identity=identity, session=new_id()), "curate", new_id()), engine.now()
    pause = 60 * engine.settings.curate_minutes
    for last, born in call.graph.rows("last_curated") if pause else ():
        if clock.seconds_between(last, now) >= pause:
            dreamt = call.graph.value("last_tidying", act="dream") or born
            return curate(call, Curate(dream=engine.settings.dreams and dreamt < _last_night(now)))
    return None


def _last_night(now: str) -> str:
    local = datetime.fromisoformat(now).astimezone() - timedelta(hours=_NIGHT_HOUR)
    return clock.instant(local.replace(hour=_NIGHT_HOUR, minute=0, second=0, microsecond=0))
