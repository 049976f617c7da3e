"""The requests and replies of the owner's listings, changes and undos."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from substrate.model import limits
from substrate.model.fields import AnyCase, Ids, Importance, Name, Request, Tags, Text, Time, When
from substrate.model.kinds import Kind
from substrate.model.records import Origin
from substrate.model.replies import Recalled, Reply, Result, Stake

Action = Literal["forget", "restore", "move", "pin", "unpin", "importance"]
VERBS = {
    "forget": ("Forget", "Forgot"),
    "restore": ("Restore", "Restored"),
    "move": ("Move", "Moved"),
    "pin": ("Pin", "Pinned"),
    "unpin": ("Unpin", "Unpinned"),
    "importance": ("Change the importance of", "Changed the importance of"),
}
View = Literal["archived", "pinned", "unused", "stale", "outdated", "junk", "future", "expired"]
UNUSED_DAYS = 30
TIMELINE_KINDS = ("checkpoint", "decision", "todo", "calibration", "mistake", "reflection")


def _listed(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


class Filter(Request):
    """A memory must meet all that is given."""

    project: Name | None = None
    """Default: the current one. * is all."""
    scope: Literal["project", "everywhere"] | None = None
    """Only what belongs to a project, or only what applies everywhere."""
    kind: Annotated[list[Annotated[Literal[Kind, "note"], AnyCase]], BeforeValidator(_listed)] | None = None
    tags: Tags = Field(default_factory=list)
    since: When | None = None
    until: When | None = None
    agent: Name | None = None
    session: Name | None = None
    file: Text | None = None
    imported_from: Text | None = None
    """The whole path of a file or folder."""
    containing: Name | None = None
    """Words that its title or text holds, in any letter case."""
    only: View | None = None
    ids: Ids | None = None
    """Only among these whole ids. The caller's side finds what is stale, and names it here."""


# Read by itself, so that an unknown field is refused with the names of a filter's own.
Where = Annotated[Filter, BeforeValidator(Filter.read)]


class ListMemories(Request):
    where: Where | None = None
    limit: Annotated[int, Field(ge=1, le=limits.RESULTS)] = 20
    cursor: Name | None = None
    as_of: Time | None = None
    known_at: Time | None = None


class Listed(Result):
    """It always names its project and its agent. The project `*` is everywhere."""

    session: str
    origin: Origin
    importance: int
    pinned: bool | None = None
    valid_from: str | None = None
    """If it was stored ahead of its time."""
    valid_until: str | None = None


class Listing(Recalled):
    results: list[Listed]  # type: ignore[assignment]


class Tidy(Request):
    action: Annotated[Action, AnyCase]
    ids: Ids = Field(default_factory=list)
    where: Where | None = None
    to: Name | None = None
    """The project of a move. * is everywhere."""
    importance: Importance | None = None
    reason: Text | None = None
    dry_run: bool = False
    shown: Annotated[str, Field(pattern=r"^[0-9]{1,18}-\w+$")] | None = None
    """From the dry run that was confirmed. Only the memories that it counted are changed."""


class Tidied(Reply):
    count: int
    """How many memories it changed, or would change."""
    event: int | None = None
    """What `undo` takes."""
    shown: str | None = None
    """Of a dry run: stands for the memories that it counted."""
    more: bool | None = None
    """The filter matches more than one change holds."""
    memories: list[Listed] | None = None
    """The first of them, as they were. They are not kept with the reply."""
    warnings: list[str] | None = None


class AskStakes(Request):
    ids: Ids


class Stakes(Reply):
    stakes: list[Stake]


class Undo(Request):
    event: Annotated[int, Field(ge=1, lt=2**62)] | None = None
    """Default: the operator's latest change that still stands."""
    dry_run: bool = False


class ListChanges(Request):
    limit: Annotated[int, Field(ge=1, le=limits.RESULTS)] = 20
    cursor: Annotated[int, Field(ge=1, lt=2**62)] | None = None


class PastChange(Reply):
    event: int
    at: str
    operation: str
    summary: str
    texts: list[str]
    """How the first few of its memories begin."""
    undone: bool = False


class PastChanges(Reply):
    changes: list[PastChange]
    cursor: int | None = None
    """For the older ones, if there are any."""


class Undone(Reply):
    count: int = 0
    """The memories and links that were put back as they had been."""
    kept: int = 0
    """Those that stay as they are, since they have changed again."""
    change: PastChange | None = None
    """It is not kept with the reply."""


class ListSessions(Request):
    project: Name | None = None
    agent: Name | None = None
    since: When | None = None
    until: When | None = None
    limit: Annotated[int, Field(ge=1, le=limits.RESULTS)] = 20
    cursor: Name | None = None


class SessionView(Reply):
    id: str
    agent: str
    project: str
    started_at: str
    last_at: str
    open: bool
    memories: int
    """Counted up to 1,000."""
    checkpoint: str | None = None
    task: str | None = None


class Sessions(Reply):
    sessions: list[SessionView]
    cursor: str | None = None


class AskOverview(Request):
    counts: bool = True
    """Counting takes time in proportion to the store."""


class Overview(Reply):
    identity: str
    projects: dict[str, str]
    """Each name by its project's id."""
    project: str | None = None
    """The id of the caller's, if anything is stored for it."""
    agents: list[str]
    kinds: dict[str, int] | None = None
    """The current memories, by kind."""
    archived: int | None = None
    waiting: int | None = None
    events: int | None = None
    with_secrets: int | None = None
    """How many records hold a secret that an earlier release stored."""
