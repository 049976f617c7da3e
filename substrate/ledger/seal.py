"""The seal over an identity's rules, which lets each write see damage to them without replaying the chain."""

from collections.abc import Mapping, Sequence
from typing import Any

from substrate.ledger.canonical import canonical
from substrate.ledger.keys import Keyring


def seal(keys: Keyring, identity: str, rules: Sequence[Mapping[str, Any]]) -> str:
    return keys.blind(canonical(["rules", identity, list(rules)]))


def intact(keys: Keyring, identity: str, book: Mapping[str, Any], seen: tuple[int, str] | None) -> bool:
    """`seen` is the seal at the last event that this service wrote, so an older seal cannot be put back."""
    if seen and book["seq"] <= seen[0] and book["seal"] != seen[1]:
        return False
    return bool(book["seal"] == seal(keys, identity, book["rules"]) or not (book["seq"] or book["rules"]))
