"""What debriefs learned, with the words that taught it, and the calls that orders caught."""

from typing import Annotated, Literal

from pydantic import Field

from substrate.model import limits
from substrate.model.fields import Id, Name, Request, When
from substrate.model.records import Status
from substrate.model.replies import Order, Reply

LearnedKind = Literal["calibration", "decision", "dead_end", "procedure", "cure"]
Outcome = Literal["changed", "repeated", "unknown", "refused", "asked", "afterwards"]


class ListLessons(Request):
    kind: LearnedKind | None = None
    only: Literal["new", "undone"] | None = None
    """Those that the operator has neither kept nor changed, or those that were taken back."""
    project: Name | None = None
    limit: Annotated[int, Field(ge=1, le=limits.RESULTS)] = 20
    cursor: Name | None = None


class Message(Reply):
    """The stored message that a quote stands in."""

    id: str
    author: str | None = None
    before: str
    after: str


class Replaced(Reply):
    id: str
    text: str


class Lesson(Reply):
    """An order, a decision, a dead end, a procedure or a cure that a debrief stored, as it is worded now."""

    id: str
    first_id: str
    """Of the debrief's own wording."""
    kind: LearnedKind
    text: str
    status: Status
    project: str | None = None
    at: str
    """When its words were said."""
    session: str
    quote: str | None = None
    message: Message | None = None
    is_kept: bool
    replaces: list[Replaced]
    """What it took the place of, or would once it is accepted."""
    held_because: str | None = None
    wider: str | None = None
    """The id of its copy for all projects, while that waits for the operator."""
    order: Order | None = None


class Lessons(Reply):
    lessons: list[Lesson]
    cursor: str | None = None


class Unlearn(Request):
    id: Id
    """A lesson's present id."""


class Unlearned(Reply):
    id: str
    restored: list[str]
    """The ids of what it had replaced."""
    event: int | None = None


class AskCatches(Request):
    since: When | None = None
    project: Name | None = None


class Catch(Reply):
    at: str
    session: str
    outcome: Outcome


class CatchingOrder(Reply):
    """In its present wording, with the catches of its earlier ones."""

    id: str
    text: str
    is_current: bool
    catches: list[Catch]
    """Oldest first."""


class Catches(Reply):
    orders: list[CatchingOrder]
    """The one that caught most comes first."""
