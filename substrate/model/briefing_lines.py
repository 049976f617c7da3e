"""A briefing as data, for whoever asks why each line is there."""

from typing import Annotated

from pydantic import Field

from substrate.model import requests
from substrate.model.replies import Reply


class AskLines(requests.Briefing):
    size: Annotated[int, Field(ge=1000, le=200_000)] | None = None
    """The bytes that a client allows a start hook. It is then that hook's briefing, and the other fields are unused."""


class BriefingLine(Reply):
    section: str
    kind: str
    text: str
    """As the agent reads it."""
    id: str | None = None
    """The memory or rule that it shows, or the first of those that it draws on."""
    reason: str


class BriefingLines(Reply):
    lines: list[BriefingLine]
    footer: str
    """What was left out."""
    markdown: str
    """All of it, as the agent reads it."""
