"""Identifiers."""

import hashlib
import json
import secrets

SHORT = 8


def new_id() -> str:
    # A leading letter keeps models and spreadsheets from reading an id as a number.
    return secrets.choice("abcdef") + secrets.token_hex(8)[1:]


def fingerprint(*parts: object) -> str:
    """A stable, fixed-length name for values of any length, safe as an index key or a file name."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def short(identifier: str) -> str:
    return identifier[:SHORT]
