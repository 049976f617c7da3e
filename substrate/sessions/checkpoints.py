"""Where a session stands: by its agent's word, or made from what the hooks saw. Its last checkpoint is its handoff."""

import socket
from dataclasses import replace
from typing import Any

from substrate import operations
from substrate.engine.call import Call
from substrate.graph.background import side_work
from substrate.home.workplace import is_alive
from substrate.ledger.chain import Draft
from substrate.memory import links
from substrate.model import clock, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import Checkpoint
from substrate.model.replies import Reply, Stored
from substrate.model.requests import Caller
from substrate.sessions import activity

_CARRIED = {"content", "decisions", "in_progress", "unresolved", "texture", "mood"}
_FILES, _TOOLS = 30, 5
_TASK_WORDS = 4
_ABANDONED_SECONDS = 6 * 3600


@operations.CHECKPOINT.handler
def checkpoint(call: Call, request: requests.Checkpoint) -> Stored:
    def compose(draft: Draft) -> Stored:
        new = Checkpoint(
            kind="checkpoint",
            content=request.task,
            **request.model_dump(exclude={"task"}),
            **draft.authorship(),
            project=call.projects.chosen(None),
        )
        supersede_earlier(draft, draft.add(new))
        return Stored(id=new.id)

    return call.writer.commit(request, Stored, compose)


def supersede_earlier(draft: Draft, new: Checkpoint) -> None:
    """Only its own session's, so two sessions never overwrite each other's."""
    for earlier in draft.graph.column("session_checkpoints", session=new.session, project=new.project):
        links.retire(draft, new, "supersedes", Checkpoint(**earlier))


@operations.BEFORE_COMPACTION.handler
def before_compaction(call: Call, request: requests.HookEvent) -> Reply:
    save_from_activity(call, final=False)
    return Reply()


@operations.SESSION_ENDED.handler
def session_ended(call: Call, request: requests.HookEvent) -> Reply:
    save_from_activity(call, final=True)
    activity.update_session(call, ended=True)
    return Reply()


def save_others(call: Call, *, live_ones: bool) -> None:
    """Hand off the sessions that ended without a word. A live one gets a checkpoint, which it will replace.

    A session whose handoff fails keeps its activity, and is tried again the next time.
    """
    for state in call.graph.column("unfinished_sessions", session=call.caller.session):
        with side_work(f"the handoff of session {state.get('id')}"):
            _save_another(call, state, live_ones=live_ones)


def _save_another(call: Call, state: dict[str, Any], *, live_ones: bool) -> None:
    idle = clock.seconds_between(state["active_at"], call.engine.now())
    # A process id says nothing to a service on another machine.
    local = "process" in state and state.get("machine") == socket.gethostname()
    over = idle > _ABANDONED_SECONDS or (local and not is_alive(state["process"]))
    if not over and not live_ones:
        return
    fields = {name: state.get(name) for name in ("agent", "project_key", "project_name", "other_keys")}
    caller = Caller.read(fields | {"identity": call.caller.identity, "session": state["id"]})
    theirs = replace(call, caller=caller, operation="checkpoint", key=f"{call.key}/{state['id']}")
    save_from_activity(theirs, final=over)
    if over:
        activity.update_session(theirs, ended=True)


def save_from_activity(call: Call, *, final: bool) -> None:
    project = call.projects.chosen(None)

    def compose(draft: Draft) -> Reply:
        earlier = draft.graph.column("session_checkpoints", session=call.caller.session, project=project)
        last = Checkpoint(**earlier[-1]) if earlier else None
        seen = draft.graph.column("session_activity", session=call.caller.session)
        new = [event for event in seen if not last or event["at"] > last.at]
        # What the agent wrote is better than anything made here, so only new files or prompts are worth adding to it.
        if last and not last.task_seen:
            new = [event for event in new if set(event["files"]) - set(last.files) or event["kind"] == "prompt"]
        if new:
            fields = _from_activity(seen, last) | draft.authorship(at=new[-1]["at"])
            checkpoint = Checkpoint(kind="checkpoint", project=project, final=final, **fields)
            supersede_earlier(draft, draft.add(checkpoint))
        return Reply()

    try:
        call.writer.commit(requests.Nothing(), Reply, compose, repeatable=True)
    except SubstrateError as error:
        # The operator's rules bind these too, and there is no agent here to tell.
        if error.code != "RULE_REFUSED":
            raise


def _from_activity(seen: list[dict[str, Any]], last: Checkpoint | None) -> dict[str, Any]:
    def lines(events: list[dict[str, Any]], kind: str) -> list[str]:
        return [event["line"] for event in events if event["kind"] == kind and event["line"]]

    prompts = lines(seen, "prompt")
    telling = [prompt for prompt in prompts if len(prompt.split()) >= _TASK_WORDS or not prompt.isascii()] or prompts
    files = [*(last.files if last else ()), *(file for event in seen for file in event["files"])]
    tools = list(dict.fromkeys(reversed(lines(seen, "tool"))))[:_TOOLS]
    said = [f"user: {p}" for p in prompts[-2:]] + [f"agent: {r}" for r in lines(seen, "reply")[-1:]]
    fields: dict[str, Any] = {"files": list(dict.fromkeys(files))[-_FILES:], "automatic": True}
    if last and not last.task_seen:
        return (
            fields
            | last.model_dump(include=_CARRIED)
            | {"snippets": list(dict.fromkeys([*last.snippets[:3], *said[:2]]))}
        )
    return fields | {
        "content": telling[0] if telling else "Work with no prompt seen",
        "task_seen": True,
        "in_progress": [f"last tools: {', '.join(reversed(tools))}"] if tools else [],
        "texture": f"prompts: {len(prompts)}, tool calls: {len(lines(seen, 'tool'))}",
        "snippets": said,
    }
