"""Asking for a curator's run or a memory's provenance, and the answers."""

from pydantic import Field

from substrate.model.fields import Id, Request
from substrate.model.records import Act, Kind, Origin, Status
from substrate.model.replies import Reply


class Curate(Request):
    dry_run: bool = False
    dream: bool = False
    run: Id | None = None
    """A run to go on with."""


class Runs(Request):
    run: Id | None = None


class UndoRun(Request):
    run: Id


class Step(Reply):
    act: Act
    ids: list[str]
    made: list[str] = Field(default_factory=list)
    outcome: str = "done"
    """Or planned, held, refused, undone or kept."""
    why: str | None = None
    texts: list[str] | None = None
    """How its subjects begin."""


class RunReport(Reply):
    run: str
    at: str
    dry_run: bool = False
    examined: int = 0
    suggested: int = 0
    remaining: int = 0
    steps: list[Step] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    def extend(self, more: "RunReport") -> None:
        self.examined += more.examined
        self.suggested += more.suggested
        self.steps += more.steps
        self.remaining, self.notes = more.remaining, list(dict.fromkeys(self.notes + more.notes))


class RunReports(Reply):
    runs: list[RunReport]


class Why(Request):
    id: Id


class Ancestor(Reply):
    id: str
    level: int
    relation: str | None = None
    """How the nearest one above it, of a lower level, stands to it."""
    repeated: bool | None = None
    kind: Kind
    status: Status
    text: str
    quote: str | None = None
    author: str | None = None
    imported_from: str | None = None
    agent: str
    origin: Origin
    at: str
    recorded_at: str
    event: int
    key: str | None = None
    signature: str | None = None
    verified: bool


class Provenance(Reply):
    tree: list[Ancestor]
    left_out: int | None = None
