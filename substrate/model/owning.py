"""Taking a memory out, backing it up and erasing it: what is asked, and the answers."""

from typing import Annotated, Literal

from pydantic import Field

from substrate.model.fields import AnyCase, Id, Name, Request, Text
from substrate.model.replies import Reply


class Export(Request):
    path: Text
    format: Annotated[Literal["jsonl", "markdown", "graphml"], AnyCase] = "jsonl"
    project: Name | None = None


class Exported(Reply):
    path: str
    memories: int
    links: int
    events: int | None = None
    warnings: list[str] | None = None


class ImportExport(Request):
    path: Text
    project: Name | None = None
    dry_run: bool = False


class Backup(Request):
    path: Text | None = None


class BackedUp(Reply):
    path: str
    key_file: str
    at: str
    identities: int
    warnings: list[str] | None = None


class Restore(Request):
    path: Text
    key: Text = Field(repr=False)
    merge: bool = False


class Restored(Reply):
    identities: dict[str, Literal["restored", "merged", "already here", "left out"]]
    warnings: list[str] | None = None

    def warn(self, *warnings: str) -> None:
        self.warnings = [*(self.warnings or ()), *warnings] or None


class Erase(Request):
    id: Id | None = None
    session: Name | None = None
    project: Name | None = None
    everything: bool = False
    confirm: bool = False


class Glimpse(Reply):
    id: str
    kind: str
    text: str


class Erased(Reply):
    erased: bool
    count: int
    memories: list[Glimpse]
    """The first of them. Once they are erased, with no text."""
    derived: list[Glimpse]
    """What was derived from them. It stays, and may repeat their words."""
    backups: list[str]
