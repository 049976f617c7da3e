"""Takes words out of a stored record. The operator signs for the change, and the record keeps its id and history."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from substrate.ledger.canonical import record_digest


class Redaction(NamedTuple):
    changes: dict[str, Any]
    """The properties to set. A new salt is among them, or the old digest would give something to guess from."""
    entry: dict[str, str]


def redaction(labels: list[str], stored: Mapping[str, Any], changes: Mapping[str, Any]) -> Redaction:
    """Its entry names the digest that it replaces, so that it signs for no edit that was made by hand."""
    salted = {**changes, "salt": secrets.token_hex(16)}
    new = {name: value for name, value in {**stored, **salted}.items() if value is not None}
    digests = {"was": record_digest(labels, stored), "digest": record_digest(labels, new)}
    return Redaction(salted, {"redact": stored["id"], **digests})
