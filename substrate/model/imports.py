"""What an import sends to the service, and what it is answered."""

from typing import Annotated

from pydantic import Field

from substrate.model import limits
from substrate.model.fields import Content, Name, Request, Text, Time
from substrate.model.replies import Reply


class Message(Request):
    """One line of a chat."""

    text: Content
    thread: Name | None = None
    author: Name | None = None
    at: Time | None = None
    ref: Name | None = None
    metadata: Content | None = None
    place: Name = "?"
    key: Name
    """What names this message within its source."""
    follows: Name | None = None
    """The key of the message before it in its thread."""


class ImportBatch(Request):
    source: Text
    messages: Annotated[list[Message], Field(max_length=limits.LIST_ITEMS)]
    project: Name | None = None


class Rejection(Reply):
    place: str
    cause: str


class Imported(Reply):
    read: int = 0
    stored: int = 0
    skipped: int = 0
    rejected: int = 0
    rejections: list[Rejection] | None = None
