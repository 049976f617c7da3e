"""The passes of a run in their order, the operation that asks for one, and when one is due by itself."""

from collections.abc import Callable
from datetime import datetime, timedelta

from substrate import operations
from substrate.curator import clusters, conflicts, dreams, fading, merging, reach_out, wording
from substrate.curator.neighbourhoods import around
from substrate.curator.run import Lease, Run
from substrate.engine.call import Call, Engine
from substrate.home.settings import OFF
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.ids import new_id
from substrate.model.records import memory_from
from substrate.model.replies import RunReport
from substrate.model.requests import Caller, Curate

BUDGET = 320
"""The changed memories that one call, or one scheduled run, looks at."""
_TOGETHER = 40
_NIGHT_HOUR = 3


@operations.CURATE.handler
def curate(call: Call, request: Curate) -> RunReport:
    engine = call.engine
    engine.embedder.require_loaded()
    lease = Lease(call.graph, engine.home)
    run = Run(engine, call.caller.identity, lease, dry=request.dry_run, run=request.run)
    if not call.graph.rows("last_curated"):
        return run.report
    with lease:
        if not request.run:
            fading.fade(run)
        if _unless_a_model_fails(_consolidate, run) and not run.report.remaining and engine.settings.llm_url:
            _unless_a_model_fails(wording.word_clusters, run)
        if not run.report.remaining:
            if request.dream:
                dreams.dream(run)
            if engine.settings.reach_out:
                reach_out.reach_out(run)
            lease.curated_at = None if run.dry else run.report.at
    return run.report


def _consolidate(run: Run) -> None:
    """A dry run cannot mark its place, so it goes through all at once."""
    report, taken, planned = run.report, set[str](), set[frozenset[str]]()
    if run.engine.judge.name == OFF:
        run.note("The entailment model is off, so only exact repeats are merged and no conflict is found.")
    while run.dry or report.examined < BUDGET:
        skip = report.examined if run.dry else 0
        rows = run.graph.rows("unseen_memories", skip=skip, limit=_TOGETHER, embedder=run.engine.embedder.name)
        if not rows:
            return
        changed = [(memory_from(properties), vector) for properties, vector in rows]
        neighbourhood = around(run.call(), changed)
        neighbourhood.ties = [
            tie
            for tie in neighbourhood.ties
            if frozenset(ids := {tie.new.id, tie.other.id}) not in planned and not ids & taken
        ]
        for tidy in (merging.merge_repeats, conflicts.link_conflicts, clusters.suggest):
            tidy(run, neighbourhood)
        if run.dry:
            taken |= neighbourhood.taken
            planned |= {frozenset(step.ids) for step in report.steps}
        else:
            run.graph.write("mark_seen", ids=[memory.id for memory, _ in changed])
        report.examined += len(changed)
        run.lease.renew()
    report.remaining = run.graph.value("count_unseen")


def _unless_a_model_fails(work: Callable[[Run], None], run: Run) -> bool:
    """What was left undone is taken up by the next run."""
    try:
        work(run)
    except SubstrateError as error:
        if error.code not in ("JUDGE_FAILED", "LLM_FAILED"):
            raise
        run.note(str(error))
        return False
    return True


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
