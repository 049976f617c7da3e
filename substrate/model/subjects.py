"""Asking about subjects, and the operator's word on their spellings."""

from typing import Annotated

from pydantic import Field

from substrate.model.fields import Name, Request
from substrate.model.replies import Reply, SubjectCount


class ListSubjects(Request):
    starting: Name | None = None
    """How the name starts, or its last word; three letters or more may stand anywhere in it."""
    project: Name | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 50
    start: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """How many to pass over. Pages are cut by all the ties that a subject ever had, so that none is missed."""


class TwoNames(Request):
    name: Name
    other: Name


class BusySubject(SubjectCount):
    estimated: bool | None = None
    """It has too many memories to count for a list. `recall` with `about` counts up to a thousand."""


class Subjects(Reply):
    subjects: list[BusySubject]
    more: bool | None = None
