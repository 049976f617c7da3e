"""A briefing as data, for whoever asks why each line is there."""

from substrate.model.replies import Reply


class BriefingLine(Reply):
    section: str
    kind: str
    text: str
    """As the agent reads it."""
    id: str | None = None
    """The memory or rule that it shows, or the first of those that it draws on."""
    reason: str


class BriefingLines(Reply):
    lines: list[BriefingLine]
    footer: str
    """What was left out."""
