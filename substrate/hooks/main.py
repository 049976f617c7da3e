"""`substrate hook CLIENT`. Whatever is down and whatever it is given, it ends soon, with status 0.

It runs on every prompt and every tool call, so each moment imports only what it needs.
"""

import _thread
import os
import sys
import time

from substrate.clients.dialect import Dialect, dialect
from substrate.home.files import HOOK_FAILURE, add_to_spool, from_json, home_path, to_json, write_private
from substrate.hooks.event import Hook, patience, plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DEADLINE_SECONDS = 4
_STDIN_BYTES = 64 << 20


def respond(client: Dialect, event: "dict[str, Any]", home: str, identity: str | None) -> "dict[str, Any]":
    sender = client.sender(event)
    if sender is None:
        return {}
    client = sender
    name = str(client.event_name(event))
    moment = next((moment for known, moment in client.events if known.lower() == name.lower()), None)
    # A subagent's events bear its parent's session id. Only its tool calls are that session's work.
    in_subagent = bool(event.get("agent_id"))
    if in_subagent and moment == "start":
        moment = "subagent"
    hook = Hook(client, event, home, identity)
    if not moment or not hook.find_project(afresh=moment == "start"):
        return {}
    if moment == "before":
        from substrate.hooks.pauses import before_tool

        return before_tool(hook, name)
    if in_subagent and moment == "compact":
        from substrate.hooks.pauses import start_afresh

        start_afresh(hook)
    if in_subagent and moment not in ("subagent", "tool", "failure"):
        return {}
    if moment in ("tool", "failure"):
        from substrate.hooks.cited_code import notes_on_touched_files
        from substrate.hooks.pauses import after_tool

        failed = moment == "failure" or client.failed(event)
        _spool_tool(hook, failed=failed)
        notes = after_tool(hook, failed=failed)
        if moment not in client.injects:
            _owe(hook, notes)
            notes = None
        elif moment == "tool":
            notes = "\n".join(filter(None, [notes, notes_on_touched_files(hook)]))
        owes = any(hook.kept.get(debt) for debt in ("compacted", "unread_start", "owed"))
        if in_subagent or moment not in client.injects or not owes:
            return client.output(name, moment, notes, None) if notes else {}
        _owe(hook, notes)
    from substrate.hooks.moments import handle, send_back

    if moment == "stop" and (output := send_back(hook, name)):
        return output
    return client.output(name, moment, *handle(hook, moment))


def _owe(hook: Hook, text: str | None) -> None:
    if text:
        hook.keep(owed="\n".join(filter(None, [hook.kept.get("owed"), text])))


def _spool_tool(hook: Hook, *, failed: bool) -> None:
    from substrate.hooks.tool_calls import account_of

    is_known = failed or any(moment == "failure" for _, moment in hook.client.events)
    account = account_of(hook, failed=failed if is_known else None)
    account |= {"line": plain(account["line"], 400), "files": [plain(file, 300) for file in account["files"]]}
    add_to_spool(hook.home, hook.message("tool_used", **account))


def run(client: str, home: str | None, identity: str | None) -> int:
    neutral = [b""]
    _thread.start_new_thread(_end_at_the_deadline, (neutral,))
    output = None
    try:
        text = sys.stdin.buffer.read(_STDIN_BYTES).decode(errors="replace").removeprefix("\ufeff")
        event = from_json(text)
        # Cursor runs Claude Code's hook before a tool, and takes silence there for a refusal.
        if "cursor_version" in event and str(event.get("hook_event_name")).lower() == "pretooluse":
            neutral[0] = b"{}\n"
        output = respond(dialect(client), event, home_path(home), identity)
    except Exception as error:
        _log(home, f"{client}: {type(error).__name__}")
    try:  # noqa: SIM105 (the client may have gone)
        os.write(1, to_json(output).encode() + b"\n" if output else neutral[0])
    except OSError:
        pass
    return 0


def _end_at_the_deadline(neutral: list[bytes]) -> None:
    time.sleep(_DEADLINE_SECONDS * patience())
    try:
        os.write(1, neutral[0])
    finally:
        os._exit(0)


def _log(home: str | None, line: str) -> None:
    """Only the last failure is kept, for `substrate doctor`, and nothing of the event."""
    try:  # noqa: SIM105 (importing contextlib would slow every hook)
        write_private(os.path.join(home_path(home), HOOK_FAILURE), to_json({"at": time.time(), "what": line}))
    except OSError:
        pass
