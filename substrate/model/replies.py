"""What is answered. The reply to a write is stored for retries, so it holds ids and never a memory's text."""

from typing import Any

from pydantic import BaseModel

from substrate.model.records import Kind, Origin, Status, Tier


class Reply(BaseModel):
    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Stored(Reply):
    id: str


class Remembered(Stored):
    near_duplicates: list[str] | None = None
    conflicts: list[str] | None = None


class Revised(Stored):
    replaces: str
    derived: list[str]


class Changed(Stored):
    status: Status


class Reflected(Stored):
    depth: int


class Consolidated(Stored):
    supersedes: list[str]
    agents: list[str]


class Briefing(Reply):
    markdown: str


class LinkView(Reply):
    """A link as one of its ends sees it: `id` is the other end."""

    relation: str
    id: str
    incoming: bool | None = None


class Result(Reply):
    id: str
    kind: Kind
    title: str
    text: str
    at: str
    score: float | None = None
    ref: str | None = None
    status: Status | None = None
    partial: bool | None = None
    links: list[LinkView] | None = None
    parts: dict[str, float] | None = None


class Recalled(Reply):
    results: list[Result]
    cursor: str | None = None
    note: str | None = None


class LinkDetail(LinkView):
    link_id: str
    valid_from: str
    valid_until: str | None = None


class Version(Reply):
    id: str
    status: Status
    text: str
    agent: str
    recorded_at: str
    valid_from: str
    valid_until: str | None = None
    reason: str | None = None


class StateChange(Reply):
    at: str
    status: Status
    tier: Tier
    valid_until: str | None = None
    reason: str | None = None


class MemoryView(Reply):
    id: str
    kind: Kind
    status: Status
    title: str | None = None
    content: str
    next_offset: int | None = None
    details: dict[str, Any] | None = None
    tags: list[str]
    importance: int
    confidence: float
    tier: Tier
    depth: int
    project: str | None = None
    agent: str
    agents: list[str]
    session: str
    origin: Origin
    quote: str | None = None
    reason: str | None = None
    at: str
    valid_from: str
    valid_until: str | None = None
    recorded_at: str
    event: int
    successor: str | None = None
    history: list[Version]
    changes: list[StateChange] | None = None
    sources: list[str]
    links: list[LinkDetail]
    links_left_out: int | None = None


class TattooView(Reply):
    id: str
    name: str
    content: str
    core: bool
    status: Status


class Tattoos(Reply):
    tattoos: list[TattooView]


class LoggedEvent(Reply):
    seq: int
    at: str
    operation: str
    agent: str
    added: list[str]
    changed: list[str]
    hash: str


class Log(Reply):
    events: list[LoggedEvent]


class Problem(Reply):
    event: int | None = None
    id: str | None = None
    message: str


class Verified(Reply):
    ok: bool
    events: int
    records: int
    head: str | None = None
    problems: list[Problem]


class Rejection(Reply):
    place: str
    cause: str


class Imported(Reply):
    read: int = 0
    stored: int = 0
    skipped: int = 0
    rejected: int = 0
    rejections: list[Rejection] | None = None


class Reindexed(Reply):
    embedded: int
    remaining: int
