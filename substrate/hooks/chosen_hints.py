"""Has a model choose among what a prompt may bring. No hook waits for it: its choice comes at the next moment."""

import os

from substrate.home.files import file_name, read_text, to_json, write_private
from substrate.hooks.event import Hook

_CALLS_A_SESSION, _BYTES = 3, 10_000


def may_ask(hook: Hook) -> bool:
    from substrate.home import debrief_switch, ignore_switch, quiet_switch
    from substrate.home.workplace import keys_of

    home = hook.local_home
    if not debrief_switch.chooses_hints(home, hook.client.name):
        return False
    # An endpoint has not seen the prompt, and the turn may yet enter a project that hooks ignore.
    is_unseen = debrief_switch.mode(home) == "endpoint" and ignore_switch.ignores_any(home)
    return not (is_unseen or quiet_switch.is_quiet(home, "hints", keys_of(hook.caller)))


def start_asking(hook: Hook, request: str, provider: str, shortlist: object) -> None:
    """Past a session's calls, nothing of the shortlist comes."""
    if hook.kept.get("hint_calls", 0) >= _CALLS_A_SESSION:
        return
    from substrate.rules.secrets import redacted
    from substrate.transport.spawn import spawn_choosing

    question = {"request": redacted(request), "shortlist": shortlist, "answer_file": _answer_file(hook)}
    question |= {"caller": hook.caller, "client": hook.client.name, "provider": provider}
    file = os.path.join(hook.home, "hints", f"{os.urandom(8).hex()}.json")
    hook.keep(hint_calls=hook.kept.get("hint_calls", 0) + 1)
    hook.try_to(write_private, file, to_json(question), durable=False)
    if child := hook.try_to(spawn_choosing, hook.given_home, file):
        child.returncode = 0


def take_chosen(hook: Hook) -> str | None:
    """Of hooks that run at once, the one that removes the file tells."""
    file = _answer_file(hook)
    if hook.event.get("agent_id") or not (text := read_text(file)):
        return None
    try:
        os.unlink(file)
    except OSError:
        return None
    from substrate.hooks.cited_code import marked

    return marked(hook, text, _BYTES)


def _answer_file(hook: Hook) -> str:
    return os.path.join(hook.home, "hints", file_name(hook.caller["identity"], hook.session))
