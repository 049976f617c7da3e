"""What the command line and the page both say of an order."""

import re

from substrate.model import clock
from substrate.model.replies import Idle, Order, Orders

# In the order in which a hook answers.
_VERDICTS = {"enforced": "It would be refused.", "pauses": "It would be paused.", "asks": "You would be asked."}
_IDLE: dict[Idle, str] = {
    "unwritten": "Nobody has written a check for it, and none follows from its words.",
    "uncheckable": "The debrief's model found no tool call that would show it broken.",
    "off": "You turned its check off.",
    "overridden": "Agents overrode its pause in three sessions, so its check waits for your review.",
    "too_wide": "Its check would have paused too many of your past calls, so it waits for your review.",
    "secret": "Its check holds a secret, so it is not given to hooks.",
    "not_yet": "It comes into force on {day}.",
    "quieted": "You have quieted pauses from rule files here; `substrate quiet rule-pauses --undo` takes that back.",
    "ignored": "Hooks ignore this project; `substrate project ignore --undo` in its folder takes that back.",
}


def verdict_on(tried: Orders) -> str:
    states = {order.state for order in tried.orders if not order.followed}
    return next((words for state, words in _VERDICTS.items() if state in states), "It would go through.")


def why_idle(order: Order) -> str:
    return _IDLE[order.idle].format(day=order.starts and clock.day(order.starts)) if order.idle else ""


def without_bold(rule: str) -> str:
    """Without Markdown's bold type. The stars of a glob stay."""
    return re.sub(r"(`[^`]*`)|\*\*(?=[^\s/*])(.+?)(?<=[^\s/*])\*\*", lambda found: found[1] or found[2], rule)
