"""How likely it is that a person's message settles something. It only nominates what a prompt may bring.

The weights are a logistic model's, over words and pairs of words, from `python -m benchmarks.fit_settling`.
"""

import json
import math
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

WEIGHTS = Path(__file__).with_name("settling.json")
_TOKEN = re.compile(r"\w+|[?,]")


def features(text: str) -> set[str]:
    tokens = _TOKEN.findall(text.lower())
    return {*tokens, *map(" ".join, pairwise(tokens))}


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return weights


def odds_of_settling(text: str) -> float:
    weights = _weights()
    known = [weights[feature] for feature in features(text) if feature in weights]
    return 1 / (1 + math.exp(-weights[""] - sum(known) / math.sqrt(len(known) or 1)))
