"""What the person typed lately, kept only as keyed digests of three words at a time: enough to check a quote."""

import hashlib
import re

from substrate.graph.database import Graph
from substrate.ledger.keys import Keyring
from substrate.model import clock

KEPT_SECONDS = 24 * 3600
_MOST_WORDS = 4000
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")


def _marks(keys: Keyring, words: list[str]) -> str:
    key = keys.blind("heard").encode()
    # Two words count only as a whole prompt, and one never does: anyone has typed "yes".
    runs = (words[n : n + 3] for n in range(max(1, len(words) - 2)) if len(words) > 1)
    return "".join(hashlib.blake2b(" ".join(run).encode(), key=key, digest_size=5).hexdigest() + " " for run in runs)


def hear(graph: Graph, keys: Keyring, prompt: str, at: str) -> None:
    if marks := _marks(keys, _WORD.findall(prompt.casefold())[:_MOST_WORDS]):
        graph.write("hear", marks=marks, at=at)


def when(graph: Graph, keys: Keyring, quote: str, now: str) -> str | None:
    marks = _marks(keys, _WORD.findall(quote.casefold()))
    at: str | None = graph.value("heard_at", marks=marks, since=clock.shift(now, -KEPT_SECONDS)) if marks else None
    return at
