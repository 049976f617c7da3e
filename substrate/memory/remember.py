"""Storing a note, with hints of what it resembles, or a reflection on other memories."""

from concurrent.futures import Future
from dataclasses import replace
from functools import cache

from substrate import operations
from substrate.engine.call import Call
from substrate.engine.projects import Projects
from substrate.engine.writing import Change
from substrate.graph.background import background, side_work
from substrate.language.derived_checks import derive
from substrate.ledger.chain import Draft
from substrate.memory.links import require_depth, require_grounds, status_resting_on
from substrate.memory.lookalikes import Lookalikes, NearNote, lookalikes_among, near_notes
from substrate.memory.lookup import first_line, first_lines, load, require_window
from substrate.memory.outdating import judge_at_once, outdating_of
from substrate.memory.where_learned import where_learned
from substrate.model import requests
from substrate.model.clock import FOREVER
from substrate.model.kinds import ABOUT_THE_AGENT, ABOUT_THE_USER, STANDING_ORDERS
from substrate.model.records import EVERYWHERE, Authorship, Memory, Note, Reflection, check_properties
from substrate.model.replies import Reflected, Remembered

_QUICKLY_EMBEDDED = 600
"""Characters."""


@operations.REMEMBER.handler
def remember(call: Call, request: requests.Remember) -> Remembered:
    personal = request.kind in ABOUT_THE_USER + ABOUT_THE_AGENT
    project = call.projects.chosen(request.project or (EVERYWHERE if personal else None))

    checks = request.checks_after()
    of_an_order = check_properties(checks)
    if request.kind in STANDING_ORDERS:
        of_an_order |= where_learned(request.content, checks, request.project, call.projects, call.caller.checkout)

    def note(authorship: Authorship, sources: list[Memory]) -> Note:
        now = authorship["at"]
        valid_from = request.valid_from or now
        require_window(valid_from, request.valid_until or FOREVER)
        authorship |= {"valid_from": valid_from, "at": min(now, valid_from)}
        inherited = min((source.confidence for source in sources), default=1.0)
        return Note(
            **request.model_dump(include={"content", "title", "kind", "tags", "importance", "tier"}),
            **authorship,
            **of_an_order,
            valid_until=request.valid_until or FOREVER,
            project=project,
            about=request.about or None,
            confidence=inherited if request.confidence is None else request.confidence,
            depth=max((source.depth for source in sources), default=0),
            status=status_resting_on(sources),
        )

    preview = note(call.caller.authorship(call.engine.now()), [])
    embedding = background.submit(call.indexer.prepare, [preview])
    # A short note is embedded in the time that it takes to get the lock. Other writers must not wait for a long one.
    if len(preview.content) > _QUICKLY_EMBEDDED:
        embedding.result()
    finder, scope, own_projects = call.finder, call.scope(request.project), call.projects.members(project)

    @cache
    def neighbours() -> Future[list[NearNote]]:
        # With the lock held it must not wait for a free thread, since all of them may be waiting for the lock.
        if not embedding.cancel():
            embedding.result()
        return background.submit(lambda: near_notes(finder.indexes(scope), preview))

    @cache
    def lookalikes() -> Future[Lookalikes]:
        fetching = neighbours()
        return background.submit(lambda: lookalikes_among(fetching.result(), preview, own_projects))

    def compose(draft: Draft) -> Remembered:
        sources = load(draft.graph, request.derived_from)
        require_grounds(sources, request.kind)
        stored = draft.add(note(draft.authorship(request.quote), sources))
        for source in sources:
            draft.link(stored, "derived_from", source)
        neighbours()
        return Remembered(id=stored.id)

    # The neighbours are fetched before the commit, which would hold up that query. They are compared during it.
    reply = call.writer.commit(request, Remembered, compose, meanwhile=lookalikes)
    if not request.when and not request.checks and request.kind in STANDING_ORDERS and request.kind != "profile":
        checks = [
            replace(check, unless=request.unless or check.unless) for check in derive(request.content, request.title)
        ]
    if not reply.held:
        reply.pauses = [check.in_words() for check in checks if check.when] or None
    alike, lines = Lookalikes([], [], {}), {}
    # The note is stored, so no failure of a hint may say otherwise.
    with side_work("looking for a new note's lookalikes"):
        alike = lookalikes().result()
        lines = {note.id: first_line(note.opening) for note in neighbours().result()}
    if alike.nominees:
        with side_work("judging a new note"):
            if judge_at_once(call.graph, call.engine.judge, reply.id, alike.nominees):
                # The cached briefings may have been made again before the verdict.
                call.engine.announce(Change(call.caller))
            own = [o for o in outdating_of(call.graph, call.scope(request.project), [reply.id]) if o.later == reply.id]
            reply.outdates = [o.earlier for o in own if not o.disputed] or None
    reply.near_duplicates, reply.conflicts = ([i for i in ids if i != reply.id] or None for ids in alike[:2])
    named = [*(reply.outdates or ()), *(reply.conflicts or ()), *(reply.near_duplicates or ())]
    lines |= first_lines(call.graph, [identifier for identifier in named if identifier not in lines]) or {}
    reply.texts = {identifier: lines[identifier] for identifier in named if identifier in lines} or None
    if reply.conflicts or reply.outdates:
        reply.next = (
            "All are kept. If one replaces another, link it with supersedes or corrects; else with contradicts."
        )
    if call.projects.is_unknown(request.project):
        reply.warnings = [*(reply.warnings or ()), "No project had that name, so this starts one."]
    return reply


@operations.REFLECT.handler
def reflect(call: Call, request: requests.Reflect) -> Reflected:
    def compose(draft: Draft) -> Reflected:
        reflection = draft_reflection(draft, request, call.projects)
        return Reflected(id=reflection.id, depth=reflection.depth)

    return call.writer.commit(request, Reflected, compose)


def draft_reflection(draft: Draft, request: requests.Reflect, projects: Projects) -> Reflection:
    sources = load(draft.graph, request.sources)
    require_grounds(sources, "reflection")
    homes = {source.project for source in sources} - {EVERYWHERE} or {EVERYWHERE}
    reflection = Reflection(
        kind="reflection",
        **request.model_dump(include={"content", "title", "next_actions"}),
        **draft.authorship(),
        project=homes.pop() if len(homes) == 1 else projects.chosen(None),
        depth=require_depth(max(request.depth or 1, *(source.depth + 1 for source in sources))),
        confidence=min(source.confidence for source in sources),
        importance=max(source.importance for source in sources),
        status=status_resting_on(sources),
    )
    draft.add(reflection)
    for source in sources:
        draft.link(reflection, "derived_from", source)
    return reflection
