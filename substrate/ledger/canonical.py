"""The hashed forms. They are a public contract: docs/ledger.md."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from substrate.model.amendments import as_stored
from substrate.model.records import STATE_PROPERTIES

_OUTSIDE_A_DIGEST = STATE_PROPERTIES | {"identity"}
_OUTSIDE_A_HASH = frozenset({"identity", "hash", "signature"})


def canonical(value: object) -> str:
    # A hand edit can leave any Neo4j type in a property. It must hash differently, not crash.
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=lambda other: [repr(other)])


def _tagged_hash(value: object) -> str:
    return "sha256:" + hashlib.sha256(canonical(value).encode("ascii")).hexdigest()


def record_digest(labels: Iterable[str], properties: Mapping[str, Any]) -> str:
    """Covers every property but the state, as it was stored, the salt among them."""
    fixed = {name: value for name, value in as_stored(properties).items() if name not in _OUTSIDE_A_DIGEST}
    return _tagged_hash({"labels": sorted(labels), "properties": fixed})


def event_hash(event: Mapping[str, Any]) -> str:
    return _tagged_hash({name: value for name, value in event.items() if name not in _OUTSIDE_A_HASH})
