"""Asking about subjects, and the operator's word on their spellings."""

from typing import Annotated

from pydantic import Field

from substrate.model.fields import Name, Request
from substrate.model.replies import Reply, SubjectCount


class ListSubjects(Request):
    starting: Name | None = None
    project: Name | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class TwoNames(Request):
    name: Name
    other: Name


class BusySubject(SubjectCount):
    estimated: bool | None = None
    """It has too many memories to count for a list. `recall` with `about` counts them."""


class Subjects(Reply):
    subjects: list[BusySubject]
