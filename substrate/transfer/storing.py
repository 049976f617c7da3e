"""The service's side of an import: storing a batch once."""

from collections.abc import Callable

from substrate.graph.database import Graph
from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.writing import authorship, commit, writer
from substrate.model.ids import fingerprint, new_id
from substrate.model.imports import ImportBatch, Imported, Message, Rejection
from substrate.model.records import CURRENT, EVERYWHERE, Note
from substrate.rules.enforce import screen

_IMPORTANCE = 3


def import_batch(call: Call, request: ImportBatch) -> Imported:
    project = call.projects.chosen(request.project or EVERYWHERE)

    def plan(graph: Graph, now: str, admit: Callable[[Note, str], bool]) -> list[tuple[Note, Note | None, Note | None]]:
        """Each message to store, with the one that it follows and the one that it replaces."""
        keys = {key: fingerprint(project, key) for m in request.messages for key in (m.key, m.follows) if key}
        stored: dict[str | None, list[Note]] = {}
        for properties in graph.column("imported", keys=list(keys.values())):
            stored.setdefault(properties["import_key"], []).append(Note(**properties))
        placed = {key: _ours(stored.get(mark, []), request.source) for key, mark in keys.items()}
        steps = []
        for message in request.messages:
            earlier, previous = placed[message.key], placed.get(message.follows or "")
            rivals = [earlier] if earlier else stored.get(keys[message.key], [])
            if same := next((note for note in rivals if _says(note, message)), None):
                placed[message.key] = same
                continue
            at = message.at or now
            note = Note(
                kind="message",
                content=message.text,
                **message.model_dump(include={"author", "ref", "thread", "metadata"}),
                **authorship(call, now, origin="import", at=at, valid_from=min(at, now)),
                project=project,
                importance=_IMPORTANCE,
                imported_from=request.source,
                import_key=keys[message.key],
                thread_id=previous.thread_id if previous else earlier.thread_id if earlier else new_id(),
                position=(previous.position or 0) + 1 if previous else 0,
            )
            if not admit(note, message.place):
                placed[message.key] = previous
                continue
            placed[message.key] = note
            steps.append((note, previous, earlier if earlier and earlier.status in CURRENT else None))
        return steps

    def compose(draft: Draft) -> Imported:
        rejections = []

        def admit(note: Note, place: str) -> bool:
            if refusal := screen(draft, writer(call), note):
                rejections.append(Rejection(place=place, cause=str(refusal)))
            return not refusal

        steps = plan(draft.graph, draft.now, admit)
        for note, previous, earlier in steps:
            draft.add(note)
            if previous:
                draft.link(note, "follows", previous)
            if earlier:
                note.valid_from = max(draft.now, earlier.valid_from)
                succession.replace(draft, note, "supersedes", earlier)
        skipped = len(request.messages) - len(steps) - len(rejections)
        return Imported(read=len(request.messages), stored=len(steps), skipped=skipped, rejections=rejections)

    speakers = sorted({message.author for message in request.messages if message.author})
    call.catalog["authors"] = list(dict.fromkeys([*call.catalog["authors"], *speakers]))
    call.indexer().prepare([note for note, _, _ in plan(call.graph, call.engine.now(), lambda *_: True)])
    return commit(call, request, Imported, compose, repeatable=True)


def _ours(notes: list[Note], source: str) -> Note | None:
    return next((note for note in reversed(notes) if note.imported_from == source), None)


def _says(note: Note, message: Message) -> bool:
    """From another source, only a message that is the same in every way is the same message: the file moved."""
    return (note.content, note.author, note.at) == (message.text, message.author, message.at or note.at)
