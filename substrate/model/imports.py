"""What an import sends to the service, and what it is answered."""

from typing import Annotated, Literal

from pydantic import Field

from substrate.model import limits
from substrate.model.fields import Confidence, Content, Importance, Name, Request, Tags, Text, Texts, Time
from substrate.model.ids import fingerprint
from substrate.model.kinds import Kind
from substrate.model.records import Tier
from substrate.model.replies import Reply

DOCUMENT_LENGTH, KEY_LENGTH = 10, 30
SECRETS_HIDDEN = "What looked like a secret was stored as [secret], with the rest of its text."
Key = Annotated[str, Field(pattern=rf"^[0-9a-f]{{{KEY_LENGTH}}}$")]


def document_key(document: str) -> str:
    return fingerprint(document)[:DOCUMENT_LENGTH]


def record_key(document: str, *name: object) -> str:
    """A digest of what a record is called. Those of one document start alike, so that they are found together."""
    return document_key(document) + fingerprint(*name)


def tie_mark(key: str, label: str | None, target: str) -> str:
    return fingerprint(key, label, target)


class Details(Request):
    """The fields of calibrations, mistakes and checkpoints."""

    domain: Text | None = None
    generalization: Text | None = None
    failure_mode: Text | None = None
    pattern: Text | None = None
    signal: Text | None = None
    correction: Text | None = None
    decisions: Texts | None = None
    in_progress: Texts | None = None
    files: Texts | None = None
    snippets: Texts | None = None
    texture: Text | None = None


class Entry(Request):
    """One memory to be."""

    source: Text
    place: Text
    key: Key
    portable: bool = False
    """Whether the key names it in any file, as a UUID does, and not only in its source."""
    kind: Kind = "message"
    text: Content
    title: Name | None = None
    tags: Tags | None = None
    importance: Importance | None = None
    confidence: Confidence | None = None
    tier: Tier | None = None
    depth: Annotated[int, Field(ge=0)] = 0
    at: Time | None = None
    saved_at: Time | None = None
    """Stands in for `at`. It comes from around the record, so a new one does not make the record new."""
    valid_until: Time | None = None
    author: Name | None = None
    ref: Name | None = None
    metadata: Content | None = None
    thread: Name | None = None
    follows: Key | None = None
    home: Name | None = None
    """What the source calls its project."""
    folder: str | None = None
    """Of a message in a transcript: the folder that its session was in, or "" if that is not known."""
    personal: bool = False
    """It is about the person or the agent, so the repository that holds its file has no claim on it."""
    page: Name | None = None
    """Which page of one of our Markdown exports it seems to be from."""
    proposed: bool = False
    """A tattoo in an agent's own words."""
    details: Details | None = None
    paths: Texts | None = None
    """For a rule, its scope, where its file's place does not say it all."""
    section: Key | None = None
    """For a rule, the key that its section had if its file was once read by section."""


class ImportedLink(Request):
    """One link to be, between two entries."""

    source: Text
    place: Text
    key: Key
    target: Key
    target_source: Text | None = None
    """None for a target that this import did not meet, though an earlier one may have."""
    relation: Literal["relates_to", "contradicts", "derived_from", "supersedes"] = "relates_to"
    label: Name | None = None
    valid_from: Time | None = None
    valid_until: Time | None = None
    counted: bool = True
    """Whether it is a record of its own, and not part of an entry."""


class Contents(Request):
    """All that a document now holds. Whatever else it once gave has been taken out of it."""

    source: Text
    document: Annotated[str, Field(pattern="^[0-9a-f]{10}$")]
    keys: list[Key]
    ties: list[str] | None = None


class ImportBatch(Request):
    entries: Annotated[list[Entry], Field(max_length=limits.LIST_ITEMS)] = Field(default_factory=list)
    ties: Annotated[list[ImportedLink], Field(max_length=limits.LIST_ITEMS)] = Field(default_factory=list)
    contents: Annotated[list[Contents], Field(max_length=limits.LIST_ITEMS)] = Field(default_factory=list)
    project: Name | None = None
    checkout: Text | None = None
    """The top folder of the repository that holds the files. The caller's project is then that repository's."""
    worked_here: bool = False
    """The entries are of sessions that worked in the caller's project."""
    left_out: list[Key] = Field(default_factory=list)
    """In a dry run, the ends of these links that the batches before would not have stored."""
    step: Literal["store", "embed", "count"] = "store"
    """`embed` readies the vectors of a batch that is about to be stored, and `count` is a dry run."""


class Rejection(Reply):
    place: str
    cause: str


class Imported(Reply):
    read: int = 0
    stored: int = 0
    skipped: int = 0
    rejected: int = 0
    superseded: int | None = None
    """Of those stored, how many took the place of an earlier version."""
    moved: int | None = None
    """Of those stored, how many an earlier import had put in another scope."""
    waiting: int | None = None
    """Of those stored, how many have no effect until the operator accepts them."""
    links: int | None = None
    archived: int | None = None
    """Memories that their file no longer holds."""
    projects: dict[str, int] | None = None
    """How many of the memories, new or known, each project has. `*` is everywhere."""
    rejections: list[Rejection] | None = None
    warnings: list[str] | None = None
    unread: list[str] | None = None
    """Files of a folder or ZIP that are of no kind that holds memories."""
    followed: list[str] | None = None
    """The files that were read because a rule file imports them with `@`."""
    formats: dict[str, int] | None = None
    """In a dry run, how many files are in each format."""
    left_out: list[str] | None = None
    """Only in the answer to one batch of a dry run: the keys of the records that would not be stored."""

    def count(self, name: str, number: int = 1) -> None:
        if number:
            setattr(self, name, (getattr(self, name) or 0) + number)
            self.read = self.stored + self.skipped + self.rejected

    def place(self, project: str, number: int = 1) -> None:
        self.projects = self.projects or {}
        self.projects[project] = self.projects.get(project, 0) + number

    def reject(self, place: str, cause: str) -> None:
        self.rejections = self.rejections or []
        self.rejections.append(Rejection(place=place, cause=cause))
        self.count("rejected")

    def warn(self, text: str) -> None:
        self.warnings = list(dict.fromkeys([*(self.warnings or ()), text]))

    def include(self, other: "Imported") -> None:
        for name in ("stored", "skipped", "superseded", "moved", "waiting", "links", "archived"):
            self.count(name, getattr(other, name) or 0)
        for project, number in (other.projects or {}).items():
            self.place(project, number)
        for rejection in other.rejections or ():
            self.reject(rejection.place, rejection.cause)
        for warning in other.warnings or ():
            self.warn(warning)
        self.followed = list(dict.fromkeys([*(self.followed or ()), *(other.followed or ())])) or None
