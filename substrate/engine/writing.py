"""The one path that every write takes: the draft, the rules, the commit, and then the copies."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from substrate.engine.citing import cite_new_memories, note_what_cites_nothing
from substrate.engine.projects import Projects
from substrate.graph.database import Graph
from substrate.graph.versions import Versions
from substrate.ledger.canonical import canonical
from substrate.ledger.chain import Draft, Ledger, Write
from substrate.model.errors import SubstrateError
from substrate.model.fields import Request
from substrate.model.kinds import CURATED
from substrate.model.records import CURRENT, Alias, Memory, Project, Record
from substrate.model.replies import Reply
from substrate.model.requests import Caller, Checking, Remember
from substrate.rules import orders
from substrate.rules.enforce import Author, Ruling, enforce, gives_a_key
from substrate.rules.hiding import hidden
from substrate.search.indexing import AddedChunks, Indexer
from substrate.search.vector_copy import NewVector
from substrate.triggers.checks import Check

R = TypeVar("R", bound=Reply)


class Change(NamedTuple):
    """What the copies outside the database are told of a write, before it is acknowledged."""

    caller: Caller
    records: tuple[Record, ...] = ()
    """Those that it added or changed."""
    retired: tuple[str, ...] = ()
    unembedded: bool = False
    sweeping: bool = False
    """No list of records describes it: an erasure, or a history that was taken over."""
    vectors: Sequence[NewVector] = ()
    versions: tuple[Versions, Versions] | None = None
    """Before and after it, if it is known to be committed."""


@dataclass
class Writer:
    """Writes as one caller, for one request."""

    ledger: Ledger
    graph: Graph
    caller: Caller
    operation: str
    key: str
    projects: Projects
    indexer: Indexer
    announce: Callable[[Change], None]
    confirm: Callable[[Versions], None]
    is_judged: bool = False
    """Its records met the rules, and cited their code, on the machine where they were written."""
    _heard: dict[str, str | None] = field(default_factory=dict)

    def commit(
        self,
        request: Request,
        reply: type[R],
        compose: Callable[[Draft], R],
        *,
        repeatable: bool = False,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> R:
        """Store what `compose` drafts. It runs under the identity's lock, and again if the transaction is retried.

        A write identical to the session's previous one gets that one's reply, unless it is `repeatable`: one that
        finds out for itself what is left to do. `meanwhile` may start other work, to run while Neo4j commits.
        """
        if isinstance(request, Checking):
            _refuse_a_secret_in_a_check(request)
        author = replace(self.author(getattr(request, "quote", None)), gave_a_key=gives_a_key(request))
        change = Change(self.caller)

        def composed(draft: Draft) -> str:
            answer = compose(draft)
            verdict = Ruling() if self.is_judged else enforce(draft, author)
            if verdict.refusal:
                return json.dumps({"refusal": verdict.refusal.args})
            if not self.is_judged:
                cite_new_memories(draft, self.projects, request.files if isinstance(request, Remember) else ())
            self._record_projects(draft)
            fields = answer.model_dump(mode="json", exclude_none=True)
            if verdict.hid_a_secret:
                fields = hidden(fields)
            if verdict.held:
                fields |= {"held": verdict.held, "status": "candidate" if draft.memories else "active"}
            if verdict.warnings:
                fields["warnings"] = [*fields.get("warnings", ()), *verdict.warnings]
            return json.dumps(fields)

        def index(draft: Draft) -> None:
            nonlocal change
            change = self._index(draft)
            note_what_cites_nothing(draft, self.projects)

        def once_committed(before: Versions, after: Versions) -> None:
            nonlocal change
            change = change._replace(versions=(before, after))

        # The same words about code that has changed since are no repeat.
        code = "".join(fingerprint.path + (fingerprint.digest or "") for fingerprint in self.caller.citations or ())
        repeat = self.key if repeatable else canonical(request.model_dump()) + code
        write = Write(
            self.caller, self.operation, self.key, repeat, self.heard_at, self.confirm, meanwhile, once_committed
        )
        try:
            fields = json.loads(self.ledger.commit(self.graph, write, composed, index))
        finally:
            # A transaction that seems to have failed may have been committed.
            self.announce(change)
        if "refusal" in fields:
            raise SubstrateError(*fields["refusal"])
        return reply.model_validate(fields)

    def part(self, name: str, operation: str | None = None) -> "Writer":
        """For one of the several writes that a request makes. Each has a key of its own, so a retry lands once."""
        return replace(self, key=f"{self.key}/{name}", operation=operation or self.operation)

    def as_caller(self, caller: Caller) -> "Writer":
        """For a write that belongs to another project than the request's."""
        return replace(self, caller=caller, projects=self.projects.seen_by(caller))

    def author(self, quote: str | None = None) -> Author:
        """The caller as the rules see it."""
        caller, heard_at = self.caller, self.heard_at(quote)
        return Author(
            caller.author, caller.operator, self.operation, quote, heard_at, self.projects.canonical, caller.trial
        )

    def heard_at(self, quote: str | None) -> str | None:
        if quote and quote not in self._heard:
            self._heard[quote] = orders.heard_at(self.graph, self.ledger.keys, quote, self.ledger.now())
        return self._heard.get(quote or "")

    def _record_projects(self, draft: Draft) -> None:
        used = {getattr(record, "project", "") for record in draft.added}
        used |= {memory.learned_in for memory in draft.memories if memory.learned_in}
        used |= {memory.project for memory in draft.amended}
        for record in self.projects.to_record(used):
            if not (isinstance(record, Project) and draft.graph.value("project_exists", id=record.id)):
                draft.add(record)

    def _index(self, draft: Draft) -> Change:
        """Bring the chunks and the catalog in step, inside the transaction, once its records exist."""
        changed = [record for record, _ in draft.changed.values()]
        memories = [record for record in changed if isinstance(record, Memory)]
        ids = [memory.id for memory in memories]
        if memories:
            revived = [m.id for m in memories if m.kind in CURATED and m.status in ("candidate", "archived")]
            draft.graph.rows("unsettle_chunks", ids=ids, revived=revived)
        indexer = replace(self.indexer, graph=draft.graph)
        added = indexer.add(draft.memories, ids) if draft.memories else AddedChunks()
        if any(isinstance(record, Project | Alias) for record in draft.added):
            draft.graph.rows("void_catalog")
        retired = tuple(record.id for record, state in draft.changed.values() if state.status not in CURRENT)
        indexer.refile(draft.amended)
        # What was moved must leave the cached briefing of its old project as promptly as what was retired.
        moved = [memory.id for memory, values in draft.amendments.values() if "project" in values]
        records = (*draft.added, *changed, *draft.amended)
        return Change(self.caller, records, (*retired, *moved), added.are_some_unembedded, vectors=added.vectors)


def _refuse_a_secret_in_a_check(request: Checking) -> None:
    """With the secret hidden, the check would judge calls by other words."""
    given = [Check.of(vars(each)).fields() for each in (request, *request.checks)]
    if hidden(given) != given:
        remedy = "give the words that lead to it, as in 'sk_live_' or 'API_KEY='"
        raise SubstrateError("INVALID_ARGUMENT", f"the check holds a secret, which is never stored; {remedy}")
