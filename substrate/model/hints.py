"""The memories among which a model may choose a request's hints, and what it chose."""

from typing import Annotated

from pydantic import Field

from substrate.model.fields import Id, Name, Request
from substrate.model.replies import Context, Reply


class Offer(Reply):
    id: str
    line: str
    is_likely: bool
    """It would have come with no model, and does if the model fails."""


class Hinted(Context):
    shortlist: list[Offer] | None = None


class BookHints(Request):
    answerer: Name
    characters: Annotated[int, Field(ge=0, le=1_000_000)]
    seconds: Annotated[float, Field(gt=0, le=86_400)]
    process: Annotated[int, Field(gt=0, lt=2**31)]


class HintsChosen(Request):
    ids: Annotated[list[Id], Field(max_length=20)]
    call: Id | None = None
    """The call that answered, if one did."""
    tokens: Annotated[int, Field(ge=0, lt=2**40)] | None = None


class HintsToTell(Reply):
    ids: list[str]
