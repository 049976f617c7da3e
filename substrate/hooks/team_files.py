"""Has the team's files followed as soon as a pull or a change of branch brings other ones, in mid-session too."""

import os

from substrate.home.team_folder import unfollowed_commit
from substrate.hooks.event import Hook
from substrate.model.errors import SubstrateError

SECONDS = {"before": 3.0, "prompt": 1.0}
"""How long it waits at each moment. A prompt has its own question to ask as well."""


def catch_up(hook: Hook, moment: str) -> str | None:
    """Return a line for the person. A service that does not answer is waited for once, and does it when it can."""
    commit = None if hook.remote else unfollowed_commit(hook.home, hook.caller)
    if not commit or os.path.exists(os.path.join(hook.pauses_folder(), f"{commit}.unfollowed")):
        return None
    message = hook.message("follow_team")
    message["arguments"] = {}
    try:
        notice: str | None = hook.ask(message, SECONDS[moment]).get("notice")
    except (SubstrateError, OSError):
        hook.mark_once(f"{commit}.unfollowed")
        hook.spool(message)
        hook.wake_service()
        return None
    return notice and f"Substrate: {notice[0].lower()}{notice[1:]}"
