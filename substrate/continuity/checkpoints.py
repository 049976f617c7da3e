"""Where a session stands. Its last checkpoint is its handoff."""

from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.writing import authorship, commit
from substrate.model import requests
from substrate.model.records import Checkpoint
from substrate.model.replies import Stored


def checkpoint(call: Call, request: requests.Checkpoint) -> Stored:
    def compose(draft: Draft) -> Stored:
        new = Checkpoint(
            kind="checkpoint",
            content=request.task,
            **request.model_dump(exclude={"task"}),
            **authorship(call, draft.now),
            project=call.projects.chosen(None),
        )
        supersede_earlier(draft, draft.add(new))
        return Stored(id=new.id)

    return commit(call, request, Stored, compose)


def supersede_earlier(draft: Draft, new: Checkpoint) -> None:
    """Only its own session's, so two sessions never overwrite each other's."""
    for earlier in draft.graph.column("session_checkpoints", session=new.session, project=new.project):
        succession.replace(draft, new, "supersedes", Checkpoint(**earlier))
