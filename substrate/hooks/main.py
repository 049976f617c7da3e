"""`substrate hook CLIENT`. Whatever is down and whatever it is given, it ends soon, with status 0.

It runs on every prompt and every tool call, so each moment imports only what it needs.
"""

import _thread
import os
import sys
import time

from substrate.clients.dialect import Dialect, dialect
from substrate.home.files import HOOK_FAILURE, from_json, home_path, to_json, write_private
from substrate.hooks import ignored_turns, team_files
from substrate.hooks.event import Hook, patience, plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Clients allow ten seconds. Before a call nearly all are used, since giving up lets an enforced call through.
_DEADLINE_SECONDS, _LONGER_BEFORE_A_CALL = 4, 5
_STDIN_BYTES = 64 << 20


def respond(client: Dialect, event: "dict[str, Any]", home: str, identity: str | None) -> "dict[str, Any]":
    sender = client.sender(event)
    moment = _moment(sender, event) if sender else None
    if not sender or not moment or os.environ.get("SUBSTRATE_IN_DEBRIEF"):
        return {}
    hook = Hook(sender, event, home, identity)
    try:
        output = _respond(hook, moment)
    except (TypeError, KeyError, AttributeError):
        # The session's file may be damaged, and all of it can be worked out again.
        hook = Hook(sender, event, home, identity, forgetful=True)
        output = _respond(hook, moment)
    if output:
        from substrate.hooks.outgoing import send_off

        output = send_off(hook, moment, output)
    if hook.news:
        output |= sender.output("", "", None, " ".join(filter(None, [output.get("systemMessage"), hook.news])))
    # Where no mark can be made, it is said at each prompt, and not at each call.
    is_news = hook.trouble and (moment in ("start", "prompt") or hook.mark_once("trouble.shown"))
    return output | _notice(sender, hook.trouble, output) if is_news else output


def _moment(client: Dialect, event: "dict[str, Any]") -> str | None:
    name = str(client.event_name(event)).lower()
    moment = next((moment for known, moment in client.events if known.lower() == name), None)
    return "subagent" if moment == "start" and event.get("agent_id") else moment


def _notice(client: Dialect, trouble: str, output: "dict[str, Any]") -> "dict[str, Any]":
    notice = " ".join(filter(None, [output.get("systemMessage"), f"Substrate: {trouble}."]))
    return client.output("", "", None, notice)


def _respond(hook: Hook, moment: str) -> "dict[str, Any]":
    client, event = hook.client, hook.event
    name = str(client.event_name(event))
    # A subagent's events bear its parent's session id. Only its tool calls are that session's work.
    in_subagent = bool(event.get("agent_id"))
    if not ignored_turns.may_act(hook, moment):
        return {}
    if moment in team_files.SECONDS:
        hook.news = team_files.catch_up(hook, moment)
    if moment == "before":
        from substrate.hooks.pauses import before_tool

        return before_tool(hook, name)
    if in_subagent and moment == "compact":
        from substrate.hooks.pauses import start_afresh

        start_afresh(hook)
    if in_subagent and moment not in ("subagent", "tool", "failure"):
        return {}
    if moment in ("tool", "failure"):
        from substrate.hooks import cures
        from substrate.hooks.chosen_hints import take_chosen
        from substrate.hooks.cited_code import notes_on_touched_files
        from substrate.hooks.parallel_edits import changed_elsewhere
        from substrate.hooks.pauses import after_tool

        failed = moment == "failure" or client.failed(event)
        told = []
        if not (hook.in_ignored_turn and ignored_turns.reaches_one(hook)):
            failure = cures.failure_in(hook, failed=failed)
            _spool_tool(hook, str(failure) if failure and cures.may_keep(hook) else None, failed=failed)
            told = [cures.after_call(hook, failure, failed=failed), changed_elsewhere(hook, failed=failed)]
        notes = "\n".join(filter(None, [after_tool(hook, failed=failed), *told])) or None
        if moment not in client.injects:
            _owe(hook, notes)
            notes = None
        elif moment == "tool":
            notes = "\n".join(filter(None, [notes, notes_on_touched_files(hook), take_chosen(hook)]))
        if client.start_races_the_prompt:
            from substrate.hooks.signals import take_signal

            if take_signal(hook, "unread_start"):
                hook.keep(unread_start="startup")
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


def _kept(text: str, most: int) -> str:
    """A tool may take an address for a path. The filter is loaded only for what is more than plain names."""
    names = text.replace("/", " ").replace("\\", " ").split()
    if "@" in text or "=" in text or any(len(name) > 30 and any(map(str.isdigit, name)) for name in names):
        from substrate.rules.secrets import redacted

        text = redacted(text)
    return plain(text, most)


def _spool_tool(hook: Hook, failure: str | None, *, failed: bool) -> None:
    from substrate.hooks.tool_calls import messages_of

    is_known = failed or any(moment == "failure" for _, moment in hook.client.events)
    for message in messages_of(hook, failed=failed if is_known else None):
        account = message["arguments"]
        account |= {"line": _kept(account["line"], 400), "files": [_kept(file, 300) for file in account["files"]]}
        if failure and message["caller"]["project_key"] == hook.caller["project_key"]:
            account["failure"] = failure
        hook.spool(message)


class _Ending:
    """What the hook prints if it fails or runs out of time."""

    def __init__(self) -> None:
        self.neutral = b""
        # Set once the event is known to be a call that is about to run.
        self.checked_for: Dialect | None = None

    def unchecked(self, cause: str) -> bytes:
        trouble = f"its hook {cause}, so this call was not checked against your orders; see `substrate doctor`"
        notice = _notice(self.checked_for, trouble, {}) if self.checked_for else None
        return to_json(notice).encode() + b"\n" if notice else self.neutral

    def await_deadline(self) -> None:
        time.sleep(_DEADLINE_SECONDS * patience())
        if self.checked_for:
            time.sleep(_LONGER_BEFORE_A_CALL * patience())
        try:
            os.write(1, self.unchecked("ran out of time"))
        finally:
            os._exit(0)


def run(client: str, home: str | None, identity: str | None) -> int:
    ending = _Ending()
    _thread.start_new_thread(ending.await_deadline, ())
    try:
        text = sys.stdin.buffer.read(_STDIN_BYTES).decode(errors="replace").removeprefix("\ufeff")
        event = from_json(text)
        # Cursor runs Claude Code's hook before a tool, and takes silence there for a refusal.
        if "cursor_version" in event and str(event.get("hook_event_name")).lower() == "pretooluse":
            ending.neutral = b"{}\n"
        elif _moment(dialect(client), event) == "before":
            ending.checked_for = dialect(client)
        output = respond(dialect(client), event, home_path(home), identity)
        printed = to_json(output).encode() + b"\n" if output else ending.neutral
    except Exception as error:
        _log(home, f"{client}: {type(error).__name__}")
        printed = ending.unchecked("failed")
    try:  # noqa: SIM105 (the client may have gone)
        os.write(1, printed)
    except OSError:
        pass
    return 0


def _log(home: str | None, line: str) -> None:
    """Only the last failure is kept, for `substrate doctor`, and nothing of the event."""
    try:  # noqa: SIM105 (importing contextlib would slow every hook)
        write_private(os.path.join(home_path(home), HOOK_FAILURE), to_json({"at": time.time(), "what": line}))
    except OSError:
        pass
