"""Which part of a prompt the person typed. Clients send much else through the same event."""

_DELIVERIES = (
    "task-notification|subagent_notification|cross-session-message|agent-message|teammate-message|channel(?= source=)"
    "|scheduled-task|hook_prompt|goal_context|codex_internal_context|turn_aborted"
)
_ATTACHMENTS = (
    "hook_context|system-reminder|system_reminder|environment_context|user_instructions|ide_selection|ide_opened_file"
    "|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr)|(?:user-prompt-submit|session-start)-hook"
)
_DELIVERY = rf"(?m)^[ \t]*<\\?(?:{_DELIVERIES})[\s>]"
# To the last closing tag, or to the end: what is wrapped may hold a closing tag of its own.
_ATTACHMENT = rf"(?s)<({_ATTACHMENTS})[\s>](?:.*</\1>|.*)"
# These have no end that could be trusted: files that Gemini CLI appends, and our own text coming back.
_OPENINGS = (
    "--- Content from referenced files ---",
    "# Identity Substrate briefing",
    "From your Identity Substrate memory",
    "Identity Substrate: this would break a standing order",
    "Nothing has gone into your memory for a while.",
    "State the facts first, from what is below.",
    "Quote the stored words below exactly,",
    "Answer briefly and plainly, with no metaphor.",
    "Answer as you see fit. All of your context is below.",
)


def typed_words(prompt: str) -> str:
    """In doubt words are left out: that costs a hint, where the other error gives a stranger the user's authority."""
    words = prompt
    # Few prompts hold a tag, and `re` takes as long to import as Python takes to start.
    if "<" in prompt:
        import re

        words = re.sub(_ATTACHMENT, "\n", prompt)
        # A delivery comes with sentences of the client's around it, so none of that prompt is the person's.
        if re.search(_DELIVERY, prompt) or re.search(_DELIVERY, words):
            return ""
    for opening in _OPENINGS:
        if opening in words:
            # Gemini CLI sends an MCP prompt in quotes.
            words = words.partition(opening)[0].removesuffix('"')
    return words.strip()
