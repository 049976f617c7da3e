"""Turns the entries of a batch into memories: new ones, new versions, or nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from typing import Any

from pydantic import Field

from substrate.identity import patterns, tattoos
from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.evidence import attest, standing_of
from substrate.memory.lineage import require_depth
from substrate.memory.windows import require_window
from substrate.memory.writing import authorship, writer
from substrate.model.clock import FOREVER
from substrate.model.errors import SubstrateError
from substrate.model.ids import new_id
from substrate.model.imports import Entry, Imported
from substrate.model.records import CURRENT, EVERYWHERE, MEMORY_TYPES, Calibration, Memory, Mistake, Note, Tattoo
from substrate.recall.terms import words
from substrate.rules.enforce import screen
from substrate.rules.matching import applies, in_force
from substrate.transfer import removals
from substrate.transfer.carrying import carry_links
from substrate.transfer.versions import Erased, import_key, versions

_MESSAGE_IMPORTANCE, _IMPORTANCE = 3, 5
_NOT_RECORDED = "Not recorded"
_REQUIRED = {
    "calibration": {"domain": "general", "generalization": _NOT_RECORDED, "failure_mode": _NOT_RECORDED},
    "mistake": {"pattern": "unclassified", "signal": _NOT_RECORDED, "correction": _NOT_RECORDED},
}


class Progress(Imported):
    later: list[int] = Field(default_factory=list)
    """The records that need a transaction of their own."""


class Placing:
    def __init__(self, call: Call, draft: Draft, project: str | None, entries: list[Entry]) -> None:
        self._call, self._draft, self._entries = call, draft, entries
        self._chosen = project is not None
        self._project = call.projects.chosen(project or EVERYWHERE)
        self._writer = writer(call)
        self._versions = versions(draft.graph, (key for e in entries for key in (e.key, e.follows) if key))
        self._erased = Erased(draft.graph, (entry.key for entry in entries))
        self._stand_ins: dict[tuple[str, str], Memory | None] = {}
        self._patterns: dict[str, str] = {}
        self._homes: dict[str, str] = {}

    def preview(self) -> list[Memory]:
        memories = []
        for entry in self._entries:
            with suppress(SubstrateError):
                memories += [self._memory(entry)] if self._is_news(entry) else []
        return memories

    def store(self, *, alone: bool) -> Progress:
        done, replaced = Progress(), dict[str, Memory]()
        for n, entry in enumerate(self._entries):
            if not self._is_news(entry):
                done.count("skipped")
                continue
            try:
                memory = self._memory(entry)
                held = self._is_held(memory)
                if held and not alone:
                    done.later.append(n)
                    continue
                if refusal := None if held else screen(self._draft, self._writer, memory):
                    raise refusal
                if isinstance(memory, Tattoo):
                    self._add_tattoo(entry, memory, done, held=held)
                    continue
            except SubstrateError as error:
                if error.retryable:
                    raise
                done.reject(entry.place, str(error))
                self._stand_ins[entry.source, entry.key] = self._previous(entry)
                continue
            if old := self._add(entry, memory):
                replaced[old.id] = memory
            done.count("stored")
            done.count("superseded", bool(old))
            done.count("waiting", held)
        carry_links(self._draft, replaced)
        return done

    def _known(self, entry: Entry, key: str) -> list[Memory]:
        """With no project named, a record stays in the one that an earlier import put it in."""
        roams = not self._chosen and (entry.kind != "message" or entry.home)
        canonical = self._call.projects.canonical
        return [
            memory
            for memory in self._versions[key]
            if canonical(memory.project) == self._project
            or (roams and (entry.portable or memory.imported_from == entry.source))
        ]

    def _own(self, entry: Entry, key: str) -> list[Memory]:
        return [m for m in self._known(entry, key) if entry.portable or m.imported_from == entry.source]

    def _is_news(self, entry: Entry) -> bool:
        if import_key(self._call, entry) in self._erased:
            self._stand_ins[entry.source, entry.key] = self._previous(entry)
            return False
        own = self._own(entry, entry.key)
        if own and own[-1].imported_from == entry.source:
            return not _says(own[-1], entry) or removals.was_removed(self._draft.graph, own[-1])
        # From another file, the same record means that the file has moved, and an older one an older export.
        alike = (memory for memory in self._known(entry, entry.key) if _says(memory, entry))
        if same := next((m for m in alike if not removals.was_removed(self._draft.graph, m)), None):
            self._stand_ins[entry.source, entry.key] = same
            return False
        return not (own and (entry.at or entry.saved_at or FOREVER) < own[-1].at)

    def _previous(self, entry: Entry) -> Memory | None:
        if not entry.follows:
            return None
        own = self._own(entry, entry.follows)
        return self._stand_ins.get((entry.source, entry.follows), own[-1] if own else None)

    def _memory(self, entry: Entry) -> Memory:
        now, earlier = self._draft.now, next(reversed(self._own(entry, entry.key)), None)
        at = entry.at or min(entry.saved_at or now, now)
        require_window(min(at, now), entry.valid_until or FOREVER)
        fields = _stated(entry) | authorship(self._call, now, origin="import", at=at, valid_from=min(at, now))
        fields |= {
            "project": earlier.project if earlier else self._project_of(entry),
            "tier": entry.tier or "long",
            "depth": require_depth(max(entry.depth, entry.kind == "reflection", earlier.depth if earlier else 0)),
            "valid_until": entry.valid_until or FOREVER,
            "imported_from": entry.source,
            "import_key": import_key(self._call, entry),
            "ref": entry.ref,
            "metadata": entry.metadata,
        }
        return MEMORY_TYPES.get(entry.kind, Note)(**fields | self._of_its_kind(entry, earlier))

    def _of_its_kind(self, entry: Entry, earlier: Memory | None) -> dict[str, Any]:
        if entry.kind == "message":
            previous = self._previous(entry)
            thread = getattr(previous or earlier, "thread_id", None) or new_id()
            position = (getattr(previous, "position", None) or 0) + 1 if previous else 0
            return {"thread": entry.thread, "thread_id": thread, "position": position}
        if entry.kind == "mistake":
            # No session of ours saw it, so it has none to be counted in.
            at = entry.at or entry.saved_at or self._draft.now
            return {"pattern_id": self._pattern(_stated(entry)["pattern"]), "occasion_session": "", "occasion_at": at}
        if entry.kind == "calibration":
            gap = self._call.engine.settings.evidence_gap
            regressed = isinstance(earlier, Calibration) and standing_of(self._draft.graph, earlier, gap) == "regressed"
            return {"source": f"Imported from {PurePath(entry.source).name}", "was_regressed": regressed or None}
        return {}

    def _pattern(self, name: str) -> str:
        if (phrase := patterns.phrase(name)) not in self._patterns:
            self._patterns[phrase] = patterns.by_spelling(self._draft.graph, self._call.scope("*"), name) or new_id()
        return self._patterns[phrase]

    def _project_of(self, entry: Entry) -> str:
        if self._chosen or not entry.home:
            return self._project
        if entry.home not in self._homes:
            self._homes[entry.home] = _project_called(self._call, entry.home)
        return self._homes[entry.home]

    def _is_held(self, memory: Memory) -> bool:
        """A message cannot wait outside its thread, so a rule that would hold it rejects it."""
        if memory.kind == "message":
            return False
        rules = in_force(self._draft.rules or [])
        return {rule.action for rule in rules if applies(rule, self._writer, memory)} - {"warn"} == {"hold"}

    def _add(self, entry: Entry, memory: Memory) -> Memory | None:
        """Return what it supersedes."""
        draft = self._draft
        current = (m for m in reversed(self._own(entry, entry.key)) if draft.state(m).status in CURRENT)
        old = next((m for m in current if not isinstance(m, Tattoo)), None)
        draft.add(memory)
        self._versions[entry.key].append(memory)
        self._stand_ins.pop((entry.source, entry.key), None)
        if previous := self._previous(entry):
            draft.link(memory, "follows", previous)
        if old:
            if (since := max(draft.now, old.valid_from)) < memory.valid_until:
                memory.valid_from = since
            memory.agents = sorted({*old.agents, *memory.agents})
            if isinstance(old, Mistake) and isinstance(memory, Mistake):
                memory.occasion_at = old.occasion_at
            succession.replace(draft, memory, "supersedes", old)
        return old

    @cached_property
    def _tattoos(self) -> list[Tattoo]:
        return tattoos.tattoos(self._draft.graph, "active")

    def _add_tattoo(self, entry: Entry, tattoo: Tattoo, done: Imported, *, held: bool) -> None:
        """It takes effect only by the operator's hand, and only where no tattoo has its name."""
        draft = self._draft
        if any(other.content.split() == tattoo.content.split() for other in self._tattoos):
            done.count("skipped")
            return
        rival = next((other for other in self._tattoos if _name(other) == _name(tattoo)), None)
        if rival and rival.core:
            raise SubstrateError("PROTECTED", "a core tattoo has this name; change it with `substrate tattoo set`")
        for earlier in self._own(entry, entry.key):
            if earlier.status == "candidate":
                draft.change(earlier, status="archived")
        self._versions[entry.key].append(draft.add(tattoo))
        done.count("stored")
        if rival or held or entry.proposed or not self._call.caller.operator:
            tattoo.status = "candidate"
            attest(self._call, draft, tattoo, outcome="backs", detail="Imported.")
            done.count("waiting")
        else:
            self._tattoos.append(tattoo)


def _name(tattoo: Tattoo) -> list[str] | str:
    return words(tattoo.name.casefold()) or tattoo.name


def _stated(entry: Entry) -> dict[str, Any]:
    """What the source says of it. A change in any of this makes a new version."""
    stated = {
        "kind": entry.kind,
        "content": entry.text,
        "author": entry.author,
        "tags": entry.tags or [],
        "importance": entry.importance or (_MESSAGE_IMPORTANCE if entry.kind == "message" else _IMPORTANCE),
        "confidence": 1.0 if entry.confidence is None else entry.confidence,
    }
    stated |= {"name": entry.title or "Self"} if entry.kind == "tattoo" else {"title": entry.title}
    stated |= {} if entry.kind == "message" else {"metadata": entry.metadata}
    return (
        stated | _REQUIRED.get(entry.kind, {}) | (entry.details.model_dump(exclude_none=True) if entry.details else {})
    )


def _says(memory: Memory, entry: Entry) -> bool:
    same = all(getattr(memory, name, value) == value for name, value in _stated(entry).items())
    return same and entry.at in (None, memory.at)


def _project_called(call: Call, home: str) -> str:
    """Only a project that is known. One made from a bare name would never be the repository's own."""

    def spelled(name: str) -> str:
        return "-" + re.sub(r"[\W_]+", "-", name.casefold()).strip("-")

    def matches() -> Iterator[str]:
        for name in filter(None, [call.caller.project_name, *map(call.projects.name, call.projects.all())]):
            # A home that starts with a dash is a path, with a dash for every separator.
            if spelled(home) == spelled(name) or (home.startswith("-") and spelled(home).endswith(spelled(name))):
                yield name

    try:
        return call.projects.chosen(max(matches(), key=len, default=EVERYWHERE))
    except SubstrateError:
        return EVERYWHERE
