"""What a hook does at each moment that needs the service, and what it does when the service is cold."""

import os
import time

from substrate.home import capture_switch, debrief_switch, files
from substrate.home.files import START_FAILURE
from substrate.home.ignore_switch import ignores_any
from substrate.home.workplace import client_process, head_of, keys_of, record_session
from substrate.hooks import chosen_hints
from substrate.hooks.cited_code import marked
from substrate.hooks.event import Hook, plain
from substrate.hooks.pauses import at_finish, note_briefed, settle, start_afresh, unchecked_orders
from substrate.hooks.signals import leave_signal, take_signal
from substrate.model.errors import SubstrateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from substrate.home.loaded_rules import Loaded
Said = tuple[str | None, str | None]
"""Text for the agent, and a line for the person."""
_WAKE_SECONDS, _START_SECONDS, _PROMPT_SECONDS = 0.3, 3.0, 2.0
_SIGNAL_SECONDS = 30
"""Longer than the hooks of one event take."""
_SAID_CHARACTERS = 30_000
_ANSWERED, _CACHED = "answered", "This is a cached briefing"
_BYTES_FOR_THE_PROMPT = 2_500


def handle(hook: Hook, moment: str) -> Said:
    hook.caller |= head_of(hook.caller.get("checkout"))
    if moment in ("stop", "end"):
        settle(hook)
    said = _handle(hook, moment)
    # A remote service cannot see the spool, and a hook has no time to send it or to fetch the triggers.
    if hook.remote and (moment == "start" or files.spooled(hook.home)):
        hook.wake_service()
    # A session that ended without a word is handed off when the next one starts.
    is_due = moment in ("start", "compact", "end") and hook.event.get("source") != "doctor"
    if is_due and debrief_switch.is_on(hook.local_home):
        hook.start_debriefing()
    return said


def send_back(hook: Hook, event: str) -> "dict[str, Any]":
    """The output that prolongs a turn whose end would break an order. A client that cannot do so is told later."""
    reason = at_finish(hook)
    output = hook.client.go_on(event, reason) if reason else {}
    if output:
        hook.caller |= head_of(hook.caller.get("checkout"))
        _end_turn(hook, hook.client.last_reply(hook.event), ask=False)
    elif reason:
        hook.keep(owed="\n".join(filter(None, [hook.kept.get("owed"), reason])))
    return output


def _handle(hook: Hook, moment: str) -> Said:
    if moment == "prompt" and _is_a_subagents_task(hook):
        return None, None
    if moment == "prompt" and hook.client.start_races_the_prompt:
        leave_signal(hook, "prompted")
    if moment == "subagent":
        if hook.client.prompts_next(hook.event):
            leave_signal(hook, "subagent")
        return _brief(hook, "subagent")
    if moment == "start":
        return _start(hook)
    if moment == "reply":
        return _end_turn(hook, str(hook.event.get("text") or ""), ask=False), None
    if moment == "end":
        _leave(hook, hook.message("session_ended"))
        return None, None
    if moment == "compact":
        if fields := hook.client.compacts(hook.event, hook.kept):
            _leave(hook, hook.message("before_compaction"))
            hook.keep(**fields)
            start_afresh(hook)
        return None, None
    text = _prompt(hook) if moment == "prompt" else _stop(hook) if moment == "stop" else None
    owed = "\n".join(filter(None, [hook.kept.get("owed"), text])) or None
    if moment not in hook.client.injects:
        # It is said at the next moment that can inject.
        hook.keep(owed=owed and owed[-_BYTES_FOR_THE_PROMPT * 2 :])
        return None, None
    if owed and hook.kept.get("owed"):
        from substrate.rules.secrets import redacted

        # It may have waited since before an upgrade.
        owed = redacted(owed)
    briefing, notice, taken = None, None, len((owed or "").encode()) + 1
    if hook.kept.get("unread_start"):
        briefing, notice = _brief(hook, hook.kept["unread_start"], taken)
    elif hook.kept.get("compacted"):
        briefing, _ = _brief(hook, "compact", taken)
    hook.keep(owed=None)
    return "\n".join(filter(None, [briefing, owed])) or None, notice


def _is_a_subagents_task(hook: Hook) -> bool:
    return hook.client.is_from_a_subagent(hook.event) or take_signal(hook, "subagent", _SIGNAL_SECONDS)


def _start(hook: Hook) -> Said:
    source = plain(hook.event.get("source") or "startup", 40)
    if source in ("compact", "clear"):
        start_afresh(hook)
    if source == "clear":
        hook.keep(has_a_task=False, hint_calls=0)
    if source in hook.client.unread_starts:
        hook.keep(unread_start=source)
        return None, None
    hook.trouble = capture_switch.damage(hook.local_home) or hook.trouble
    briefing, notice = _brief(hook, source)
    if source == "compact" and _CACHED in (briefing or ""):
        # It lacks this session's own work, so the present one is tried again at the next moment.
        hook.keep(compacted=True)
    if hook.client.start_races_the_prompt and take_signal(hook, "prompted", _SIGNAL_SECONDS):
        leave_signal(hook, "unread_start")
    return briefing, " ".join(filter(None, [notice, unchecked_orders(hook)])) or None


def _make_current(hook: Hook) -> str | None:
    """Have the client's MCP server book its calls to this session. Return the client's process."""
    process = client_process()
    if process:
        folder = hook.caller.get("folder") or hook.folder
        hook.try_to(record_session, hook.home, process, hook.caller["identity"], hook.session, folder)
    return process


def _brief(hook: Hook, source: str, taken: int = 0) -> Said:
    process = None
    if source not in ("subagent", "doctor"):
        hook.keep(compacted=False, unread_start=None)
        process = _make_current(hook)
    size = max(1000, hook.client.briefing_bytes - taken)
    loaded = _find_loaded_files(hook, source)
    message = hook.message("session_started", source=source, size=size, process=process, loaded=loaded)
    if hook.caller["agent"] != hook.client.name:
        message["arguments"]["client"] = hook.client.name
    reply, trouble = _ask(hook, message, _START_SECONDS)
    if reply is not None:
        note_briefed(hook, reply.get("text") or "")
        return marked(hook, reply.get("text") or "", size) or None, reply.get("notice")
    text, notice, shown = _from_the_cache(hook, source, trouble, size, loaded)
    note_briefed(hook, text)
    if source not in ("subagent", "doctor"):
        message["arguments"] |= {"served": " ".join(shown)}
        hook.spool(message)
    return text, notice


def _find_loaded_files(hook: Hook, source: str) -> "Loaded":
    """They depend on where the session started, so that is kept, and so are they for its prompts."""
    from substrate.home.loaded_rules import gives_subagent_its_files, loaded_by

    if source == "subagent" and not gives_subagent_its_files(hook.client.name, hook.event.get("agent_type")):
        return {}
    start = _start_in_this_project(hook) if source in ("compact", "subagent") else {}
    checkout = hook.caller.get("checkout")
    folder = start["folder"] if start and start["checkout"] == checkout else hook.folder
    loaded = loaded_by(hook.client.name, checkout, folder)
    if source not in ("subagent", "doctor"):
        hook.keep(
            start={"project": hook.caller["project_key"], "checkout": checkout, "folder": folder, "loaded": loaded}
        )
    return loaded


def _start_in_this_project(hook: Hook) -> "dict[str, Any]":
    start = hook.kept.get("start") or {}
    return start if start.get("project") == hook.caller["project_key"] else {}


def _from_the_cache(hook: Hook, source: str, trouble: str, size: int, loaded: "Loaded") -> tuple[str, str, list[str]]:
    from substrate.home import cached_briefings

    caller = hook.caller
    cached = cached_briefings.read(hook.home, caller)
    if not cached:
        text = "Identity Substrate is not ready, so no briefing is loaded. The briefing tool gives it in a moment."
        return text, f"Substrate: no briefing yet; {trouble}.", []
    age = _age(time.time() - cached["at"])
    mark = f"{_CACHED}, {age} old. The briefing tool gives the present one in a moment."
    if source == "compact":
        # Its handoff is of another session, and would be taken for this one's.
        cached = cached_briefings.without(cached, "Active work")
    text, shown = cached_briefings.render(cached, caller["agent"], loaded, mark, subagent=source == "subagent")
    text = marked(hook, text, size, cached.get("cited", []))
    return text, f"Substrate: loaded a cached briefing, {age} old; {trouble}.", shown


def _age(seconds: float) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next((pair for pair in units if seconds >= pair[1]), ("second", 1))
    count = max(0, int(seconds // size))
    return f"{count} {unit}{'s' * (count != 1)}"


def _prompt(hook: Hook) -> str | None:
    from substrate.home.private_text import private_marks, without_private
    from substrate.home.typed_words import is_approved_plan, typed_words
    from substrate.rules.known_secrets import secret_marks

    # One process may hold many conversations, and going back to one fires no start.
    _make_current(hook)
    prompt = hook.event.get("prompt")
    if not isinstance(prompt, str):
        prompt = ""
    typed = typed_words(prompt)
    words = without_private(typed).strip()
    if typed and (not words or hook.kept.get("private_turn") == _ANSWERED):
        # The reply to a prompt that is private as a whole would give it away, also if another prompt comes before it.
        hook.keep(private_turn=not words)
    if words and (marks := private_marks(typed)):
        hook.keep(private_marks=[*hook.kept.get("private_marks", ()), *marks])
    if hook.in_ignored_turn:
        return None
    said = {"text": hook.without_its_secrets(_cut(words)), **_capture(hook)}
    if is_approved_plan(prompt):
        said = {"text": hook.without_its_secrets(_cut(without_private(prompt))), "typed": False}
    elif prompt.strip() and not words:
        return None
    if marks := secret_marks(_cut(prompt)):
        hook.keep(secret_marks=sorted({*hook.kept.get("secret_marks", ()), *marks}))
    loaded = _start_in_this_project(hook).get("loaded")
    provider = debrief_switch.provider(hook.client.name, hook.client.provider_in(hook.event.get("transcript_path")))
    about: dict[str, object] = {"client": hook.client.name, "provider": provider}
    about |= {"provisional": ignores_any(hook.local_home), "opens_a_task": not hook.kept.get("has_a_task")}
    if len(prompt.split()) > 2:
        hook.keep(has_a_task=True)
    about |= {"for_a_model": True} if chosen_hints.may_ask(hook) else {}
    untold = chosen_hints.take_chosen(hook)
    reply = _ask_or_spool(hook, hook.message("prompted", loaded=loaded, **said, **about), "text")
    if reply.get("shortlist"):
        chosen_hints.start_asking(hook, str(said["text"]), provider, reply["shortlist"])
    text = reply.get("text") and marked(hook, reply["text"], hook.client.briefing_bytes)
    return "\n".join(filter(None, [untold, text])) or None


def _stop(hook: Hook) -> str | None:
    if hook.kept.get("private_turn"):
        hook.keep(private_turn=_ANSWERED)
    # A turn that a stop hook has already prolonged must be let end.
    return _end_turn(hook, hook.client.last_reply(hook.event), ask=not hook.client.was_sent_back(hook.event))


def _end_turn(hook: Hook, said: str, *, ask: bool) -> str | None:
    from substrate.home.private_text import without_echoes, without_private

    reply = ""
    if not (hook.kept.get("private_turn") or hook.in_ignored_turn):
        public = without_echoes(_cut(without_private(said)), hook.kept.get("private_marks", []))
        reply = hook.without_its_secrets(public)
    if ask and hook.kept.get("private_marks"):
        hook.keep(private_marks=[])
    return _ask_or_spool(hook, hook.message("turn_ended", reply=reply, **_capture(hook)), "reply", ask=ask).get("text")


def _cut(said: str) -> str:
    """Between words, since half of a secret would not be known for one."""
    if len(said) > _SAID_CHARACTERS:
        said = said[:_SAID_CHARACTERS]
        last_word = said[-200:].split()[-1:]
        said = said.removesuffix("".join(last_word))
    return plain(said, _SAID_CHARACTERS)


def _capture(hook: Hook) -> dict[str, bool]:
    """The choice is this machine's, also where the service is another's."""
    return {"capture": True} if capture_switch.is_capturing(hook.local_home, keys_of(hook.caller)) else {}


def _ask_or_spool(hook: Hook, message: "dict[str, Any]", words: str, *, ask: bool = True) -> "dict[str, Any]":
    if ask and (reply := _ask(hook, message, _PROMPT_SECONDS)[0]) is not None:
        return reply
    from substrate.rules.secrets import redacted

    message["arguments"][words] = redacted(message["arguments"][words])
    hook.spool(message)
    return {}


def _leave(hook: Hook, message: "dict[str, Any]") -> None:
    """Clients allow these moments as little as a second, so they do not wait for the service."""
    hook.spool(message)
    if not hook.remote:
        _ask(hook, {"operation": "status", "arguments": {}}, _WAKE_SECONDS)


def _ask(hook: Hook, message: "dict[str, Any]", seconds: float) -> "tuple[dict[str, Any] | None, str]":
    """The reply, or else what is wrong."""
    try:
        return hook.ask(message | {"arguments": message["arguments"] | {"answered": True}}, seconds), ""
    except SubstrateError as error:
        return None, "the service is starting" if error.code == "STARTING" else f"{error.code}, see `substrate doctor`"
    except TimeoutError:
        return None, "the service is slow to answer"
    except OSError:
        if hook.remote:
            return None, f"{hook.remote.url} does not answer"
        hook.wake_service()
        failed = os.path.exists(os.path.join(hook.home, START_FAILURE))
        return (
            None,
            "the service failed to start last time, see `substrate doctor`" if failed else "the service is starting",
        )
