"""Work that is left. An open item is a note of kind `todo`, and closing it archives it."""

from substrate.engine.projects import Projects
from substrate.graph.database import Graph
from substrate.language.work_reports import are_one_item, finishes, shortened, subject_terms
from substrate.ledger.chain import Draft
from substrate.memory.lookup import load, require_current
from substrate.model import limits
from substrate.model.errors import SubstrateError
from substrate.model.records import CURRENT, Memory, Note, Reason

_FROM_ITS_SOURCE = {"project", "agent", "agents", "session", "origin", "at", "valid_from", "branch", "commit"}
_TITLE_CHARACTERS = 80
_TELLS_ITSELF_APART = 3
"""With fewer terms than this, as in "update the docs", an item could belong to any task."""


def item(text: str, task: str | None, source: Memory) -> Note:
    """Its title is the task that left it, since "the changelog entry" says little alone."""
    return Note(
        kind="todo",
        content=text,
        title=shortened(task, _TITLE_CHARACTERS) if task else None,
        captured=getattr(source, "captured", None),
        **source.model_dump(include=_FROM_ITS_SOURCE),
    )


def current(graph: Graph, projects: Projects, kind: str = "todo") -> list[Note]:
    """In the caller's project."""
    members = projects.members(projects.chosen(None))
    return graph.typed(Note, "current_of_kind", kind=kind, projects=members, limit=limits.LIST_ITEMS)


class OpenItems:
    """Those of the caller's project, within one write."""

    def __init__(self, draft: Draft, projects: Projects) -> None:
        self._draft, self._projects = draft, projects
        self._items: list[Note] | None = None

    def add(self, new: Note) -> Note:
        """Return the item that stands for it: one that is open already on its branch, or else itself."""
        if self._items is None:
            stored = current(self._draft.graph, self._projects)
            self._items = [each for each in stored if self._draft.state(each).status in CURRENT]
        for other in self._items:
            if other.branch == new.branch and are_one_item(other.content, new.content):
                return other
        self._items.append(self._draft.add(new))
        return new


def resolve(draft: Draft, ids: list[str]) -> None:
    for memory in load(draft.graph, ids):
        if memory.kind != "todo":
            raise SubstrateError(
                "INVALID_ARGUMENT",
                f"resolved takes open items, and {memory.id} is a {memory.kind}; recall with kind todo lists them",
            )
        if memory.status != "archived":
            close(draft, require_current(draft.graph, memory), "A checkpoint says that it is done.")


def close(draft: Draft, memory: Memory, why: str) -> None:
    draft.change(memory, status="archived")
    draft.add(Reason(subject=memory.id, text=why))


def finished_by(items: list[Note], done: list[str], turn: str, session: str) -> list[Note]:
    """The items that a reply says are done. What someone chose to store or to pin is closed only by name."""

    def is_about_its_task(each: Note) -> bool:
        if each.session == session or len(subject_terms(each.content)) >= _TELLS_ITSELF_APART:
            return True
        return len((subject_terms(each.title or "") - subject_terms(each.content)) & subject_terms(turn)) > 1

    candidates = (each for each in items if each.captured and not each.pinned)
    return [each for each in candidates if finishes(done, each.content) and is_about_its_task(each)]
