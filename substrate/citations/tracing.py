"""Fingerprints for a note that was stored without any, from the repository as it was at the note's date."""

from datetime import datetime
from typing import TYPE_CHECKING

from substrate.citations.checkout import CannotTellError, Checkout
from substrate.citations.fingerprints import Reading
from substrate.citations.trees import PastTree

if TYPE_CHECKING:
    from substrate.citations.checking import Cited, Fingerprint

# What a note tells of is often committed a little later.
_GRACE_SECONDS = 86_400


def trace(checkout: Checkout, memory: "Cited") -> "list[Fingerprint] | None":
    """None where this checkout cannot say, and another might."""
    try:
        return _trace(checkout, memory)
    except CannotTellError:
        return None


def _trace(checkout: Checkout, memory: "Cited") -> "list[Fingerprint] | None":
    written = datetime.fromisoformat(memory["at"]).timestamp()
    commit = memory.get("commit")
    if not commit or not checkout.has_commit(commit):
        commit = _head_at(checkout, written)
    if not commit and checkout.is_shallow:
        return None
    found = _read_at(checkout, commit, memory["untraced"], written) if commit else []
    if found:
        return found
    later = _head_at(checkout, written + _GRACE_SECONDS)
    return _read_at(checkout, later, memory["untraced"], written) if later and later != commit else []


def _read_at(checkout: Checkout, commit: str, text: str, written: float) -> "list[Fingerprint]":
    reading = Reading(PastTree(checkout, commit, written), text)
    found = reading.fingerprints()
    if not reading.is_whole:
        raise CannotTellError
    return found


def _head_at(checkout: Checkout, moment: float) -> str:
    if moment <= 0:
        return ""
    return checkout.git("rev-list", "-1", "--first-parent", f"--min-age={int(moment)}", "HEAD", "--").decode().strip()
