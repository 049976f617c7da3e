"""Mistakes, and the directive that the third of a pattern promotes."""

from substrate.identity import patterns
from substrate.ledger.draft import Draft
from substrate.memory.engine import Call
from substrate.memory.evidence import attest
from substrate.memory.writing import authorship, commit
from substrate.model import ladder, requests
from substrate.model.ids import new_id
from substrate.model.records import CURRENT, EVERYWHERE, Calibration, Mistake, memory_from
from substrate.model.replies import MistakeCounted

_DIRECTIVE_IMPORTANCE = 7
_WORD_IT = (
    "This pattern is now a directive, worded from your correction. Read it, and if it could say better what to do "
    "next time, revise it with mode supersede."
)


def mistake(call: Call, request: requests.Mistake) -> MistakeCounted:
    project = call.projects.chosen(request.project or EVERYWHERE)
    scope = call.scope(request.project)
    lesson = "\n".join([request.pattern, request.signal, request.correction])
    by_meaning, resembles = patterns.by_meaning(call, scope, request.pattern, lesson)
    ignored = patterns.calibrations_saying(call, scope, request.correction)

    def compose(draft: Draft) -> MistakeCounted:
        new = Mistake(
            kind="mistake",
            content=request.what_happened,
            **request.model_dump(include={"pattern", "signal", "correction", "domain"}),
            **authorship(call, draft.now, request.quote),
            project=project,
            pattern_id=patterns.by_spelling(draft.graph, scope, request.pattern) or by_meaning or new_id(),
            occasion_session=call.caller.session,
            occasion_at=draft.now,
        )
        kin = [memory_from(properties) for properties in draft.graph.column("of_pattern", pattern=new.pattern_id)]
        mistakes = [*(m for m in kin if isinstance(m, Mistake) and m.status in CURRENT), draft.add(new)]
        calibrations = [memory for memory in kin if isinstance(memory, Calibration)]
        for calibration in {c.id: c for c in (*calibrations, *ignored) if c.status in CURRENT}.values():
            attest(call, draft, calibration, outcome="failed", mistake=new.id)
        gap = call.engine.settings.evidence_gap
        occasions = [(m.occasion_at, m.occasion_session) for m in mistakes if m.occasion_session]
        count = ladder.separate(occasions, gap)
        reply = MistakeCounted(id=new.id, count=count)
        if directive := next((c for c in calibrations if c.directive), None):
            reply.directive = directive.id
        elif count >= ladder.SEPARATE_SESSIONS and count > ladder.separate(occasions[:-1], gap):
            reply.directive, reply.next = _promote(call, draft, mistakes, count).id, _WORD_IT
        return reply

    reply = commit(call, request, MistakeCounted, compose)
    reply.similar_patterns = resembles if resembles and reply.count == 1 else None
    return reply


def _promote(call: Call, draft: Draft, mistakes: list[Mistake], count: int) -> Calibration:
    first, last = mistakes[0], mistakes[-1]
    projects = {mistake.project for mistake in mistakes}
    agents = sorted({agent for mistake in mistakes for agent in mistake.agents})
    directive = Calibration(
        kind="calibration",
        content=last.correction,
        domain=next((m.domain for m in reversed(mistakes) if m.domain), "general"),
        generalization=f"Whenever this signal appears: {last.signal}",
        failure_mode=first.pattern,
        source=f"Mistakes of one pattern in {count} separate sessions",
        **authorship(call, draft.now, origin="agent", agents=agents),
        project=projects.pop() if len(projects) == 1 else EVERYWHERE,
        importance=_DIRECTIVE_IMPORTANCE,
        depth=max(mistake.depth for mistake in mistakes),
        pattern_id=last.pattern_id,
        directive=True,
        promoted=True,
    )
    draft.add(directive)
    for source in mistakes:
        draft.link(directive, "derived_from", source)
    return directive
