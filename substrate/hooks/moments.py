"""What a hook does at each moment that needs the service, and what it does when the service is cold."""

import os
import re
import time

from substrate.home import cached_briefings, files
from substrate.home.files import START_FAILURE
from substrate.home.workplace import client_process, record_session
from substrate.hooks import pauses
from substrate.hooks.event import Hook, patience, plain
from substrate.model.errors import SubstrateError
from substrate.transport.channel import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from substrate.transport.remote_channel import RemoteChannel
Said = tuple[str | None, str | None]
"""Text for the agent, and a line for the person."""
_CONNECT_SECONDS, _START_SECONDS, _PROMPT_SECONDS = 0.3, 3.0, 2.0
_REMOTE_CONNECT_SECONDS = 0.8
_PROMPT_CHARACTERS, _REPLY_CHARACTERS = 30_000, 2_000
_BYTES_FOR_THE_PROMPT = 2_500
_DELIVERIES = (
    "task-notification|subagent_notification|cross-session-message|agent-message|teammate-message|channel(?= source=)"
    "|scheduled-task|hook_prompt|goal_context|codex_internal_context|turn_aborted"
)
_ATTACHMENTS = (
    "hook_context|system-reminder|system_reminder|environment_context|user_instructions|ide_selection|ide_opened_file"
    "|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr)|(?:user-prompt-submit|session-start)-hook"
)
_DELIVERY = re.compile(rf"^[ \t]*<\\?(?:{_DELIVERIES})[\s>]", re.MULTILINE)
# To the last closing tag, or to the end: what is wrapped may hold a closing tag of its own.
_ATTACHMENT = re.compile(rf"<({_ATTACHMENTS})[\s>](?:.*</\1>|.*)", re.DOTALL)
# These have no end that could be trusted: files that Gemini CLI appends, and our own text coming back.
_OPENINGS = (
    "--- Content from referenced files ---",
    "# Identity Substrate briefing",
    "From your Identity Substrate memory",
    "Identity Substrate: standing orders that bear",
    "Nothing has gone into your memory for a while.",
    "State the facts first, from what is below.",
    "Quote the stored words below exactly,",
    "Answer briefly and plainly, with no metaphor.",
    "Answer as you see fit. All of your context is below.",
)


def handle(hook: Hook, moment: str) -> Said:
    if moment in ("stop", "end"):
        pauses.settle(hook)
    said = _handle(hook, moment)
    # A remote service cannot see the spool, and a hook has no time to send it or to fetch the triggers.
    if hook.remote and (moment == "start" or files.spooled(hook.home)):
        from substrate.transport.spawn import spawn_spool_sender as spawn_courier

        spawn_courier(hook.given_home).returncode = 0
    return said


def _handle(hook: Hook, moment: str) -> Said:
    if moment == "subagent":
        return _brief(hook, "subagent")
    if moment == "start":
        return _start(hook)
    if moment == "reply":
        reply = plain(hook.event.get("text") or "", _REPLY_CHARACTERS)
        return _ask_or_spool(hook, hook.message("turn_ended", reply=reply), "reply", ask=False), None
    if moment == "end":
        _leave(hook, hook.message("session_ended"))
        return None, None
    if moment == "compact":
        if fields := hook.client.compacts(hook.event, hook.kept):
            _leave(hook, hook.message("before_compaction"))
            hook.keep(**fields)
            pauses.start_afresh(hook)
        return None, None
    text = _prompt(hook) if moment == "prompt" else _stop(hook) if moment == "stop" else None
    owed = "\n".join(filter(None, [hook.kept.get("owed"), text])) or None
    if moment not in hook.client.injects:
        # It is said at the next moment that can inject.
        hook.keep(owed=owed and owed[-_BYTES_FOR_THE_PROMPT * 2 :])
        return None, None
    briefing, notice, taken = None, None, len((owed or "").encode()) + 1
    if hook.kept.get("unread_start"):
        briefing, notice = _brief(hook, hook.kept["unread_start"], taken)
    elif hook.kept.get("compacted"):
        briefing, _ = _brief(hook, "compact", taken)
    hook.keep(owed=None)
    return "\n".join(filter(None, [briefing, owed])) or None, notice


def _start(hook: Hook) -> Said:
    source = plain(hook.event.get("source") or "startup", 40)
    if source in ("compact", "clear"):
        pauses.start_afresh(hook)
    if source in hook.client.unread_starts:
        hook.keep(unread_start=source)
        return None, None
    return _brief(hook, source)


def _make_current(hook: Hook) -> str | None:
    """Have the client's MCP server book its calls to this session. Return the client's process."""
    process = client_process()
    if process:
        record_session(hook.home, process, hook.session, hook.folder)
    return process


def _brief(hook: Hook, source: str, taken: int = 0) -> Said:
    process = None
    if source not in ("subagent", "doctor"):
        hook.keep(compacted=False, unread_start=None)
        process = _make_current(hook)
    size = max(1000, hook.client.briefing_bytes - taken)
    message = hook.message("session_started", source=source, size=size, process=process)
    if hook.caller["agent"] != hook.client.name:
        message["arguments"]["client"] = hook.client.name
    reply, trouble = _ask(hook, message, _START_SECONDS)
    if reply is not None:
        return reply.get("text"), reply.get("notice")
    text, notice, shown = _from_the_cache(hook, source, trouble)
    if source not in ("subagent", "doctor"):
        message["arguments"] |= {"served": " ".join(shown)}
        files.add_to_spool(hook.home, message)
    return text, notice


def _from_the_cache(hook: Hook, source: str, trouble: str) -> tuple[str, str, list[str]]:
    caller = hook.caller
    cached = cached_briefings.read(hook.home, caller)
    if not cached:
        text = "Identity Substrate is not ready, so no briefing is loaded. The briefing tool gives it in a moment."
        return text, f"Substrate: no briefing yet; {trouble}.", []
    age = _age(time.time() - cached["at"])
    mark = f"This is a cached briefing, {age} old. The briefing tool gives the present one in a moment."
    text, shown = cached_briefings.render(
        cached, caller["agent"], hook.client.name, mark, subagent=source == "subagent"
    )
    return text, f"Substrate: loaded a cached briefing, {age} old; {trouble}.", shown


def _age(seconds: float) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    unit, size = next((pair for pair in units if seconds >= pair[1]), ("second", 1))
    count = max(0, int(seconds // size))
    return f"{count} {unit}{'s' * (count != 1)}"


def _prompt(hook: Hook) -> str | None:
    # One process may hold many conversations, and going back to one fires no start.
    _make_current(hook)
    prompt = hook.event.get("prompt")
    if not isinstance(prompt, str):
        prompt = ""
    words = typed_words(prompt)
    if prompt.strip() and not words:
        return None
    return _ask_or_spool(hook, hook.message("prompted", text=plain(words, _PROMPT_CHARACTERS)), "text")


def _stop(hook: Hook) -> str | None:
    said = hook.event.get("last_assistant_message") or hook.event.get("prompt_response") or ""
    # A turn that a stop hook has already prolonged must be let end.
    return _ask_or_spool(
        hook,
        hook.message("turn_ended", reply=plain(said, _REPLY_CHARACTERS)),
        "reply",
        ask=not hook.event.get("stop_hook_active"),
    )


def _ask_or_spool(hook: Hook, message: "dict[str, Any]", words: str, *, ask: bool = True) -> str | None:
    if ask and (reply := _ask(hook, message, _PROMPT_SECONDS)[0]) is not None:
        return reply.get("text")
    from substrate.rules.secrets import redacted

    message["arguments"][words] = redacted(message["arguments"][words])
    files.add_to_spool(hook.home, message)
    return None


def _leave(hook: Hook, message: "dict[str, Any]") -> None:
    """Clients allow these moments as little as a second, so they do not wait for the service."""
    files.add_to_spool(hook.home, message)
    if not hook.remote:
        _ask(hook, {"operation": "status", "arguments": {}}, _CONNECT_SECONDS)


def _open(hook: Hook) -> "Channel | RemoteChannel":
    if hook.remote:
        from substrate.transport.remote_channel import RemoteChannel

        return RemoteChannel(hook.remote, _REMOTE_CONNECT_SECONDS * patience())
    return Channel(os.path.join(hook.home, "service.json"), _CONNECT_SECONDS * patience())


def _ask(hook: Hook, message: "dict[str, Any]", seconds: float) -> "tuple[dict[str, Any] | None, str]":
    """The reply, or else what is wrong."""
    try:
        channel = _open(hook)
        try:
            return channel.ask(
                message | {"arguments": message["arguments"] | {"answered": True}}, seconds * patience()
            ), ""
        finally:
            channel.close()
    except SubstrateError as error:
        return None, "the service is starting" if error.code == "STARTING" else f"{error.code}, see `substrate doctor`"
    except TimeoutError:
        return None, "the service is slow to answer"
    except OSError:
        if hook.remote:
            return None, f"{hook.remote.url} does not answer"
        from substrate.transport.spawn import spawn

        # Nobody waits for the child, which is the point.
        spawn(hook.home).returncode = 0
        failed = os.path.exists(os.path.join(hook.home, START_FAILURE))
        return (
            None,
            "the service failed to start last time, see `substrate doctor`" if failed else "the service is starting",
        )


def typed_words(prompt: str) -> str:
    """In doubt words are left out: that costs a hint, where the other error gives a stranger the user's authority."""
    words = _ATTACHMENT.sub("\n", prompt)
    # A delivery comes with sentences of the client's around it, so none of that prompt is the person's.
    if _DELIVERY.search(prompt) or _DELIVERY.search(words):
        return ""
    for opening in _OPENINGS:
        if opening in words:
            # Gemini CLI sends an MCP prompt in quotes.
            words = words.partition(opening)[0].removesuffix('"')
    return words.strip()
