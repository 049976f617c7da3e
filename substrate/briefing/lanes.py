"""Response lanes: each chooses what context an agent is given, and says how to answer from it."""

import json
from dataclasses import replace

from substrate.briefing.gather import gather
from substrate.briefing.render import render
from substrate.memory.engine import Call
from substrate.memory.recall import recall
from substrate.model import limits, replies, requests
from substrate.model.ids import short

_MANNER = {
    "factual": "State the facts first, from what is below. Then at most one sentence of interpretation.",
    "verbatim": "Quote the stored words below exactly, with no label or inference. If they do not answer, say so.",
    "plain": "Answer briefly and plainly, with no metaphor.",
    "open": "Answer as you see fit. All of your context is below.",
}
_PLAIN_CHARACTERS = 1200
_INTERPRETED = ("reflection", "dream")


def lane(call: Call, request: requests.Lane) -> replies.Briefing:
    context = _stored_words(call, request.task) if request.lane == "verbatim" else _briefed(call, request)
    return replies.Briefing(markdown=f"{_MANNER[request.lane]}\n\n{context}")


def _briefed(call: Call, request: requests.Lane) -> str:
    budget = _PLAIN_CHARACTERS if request.lane == "plain" else limits.BRIEFING_CHARACTERS
    material = gather(call, call.scope(), request.task, budget)
    if request.lane == "plain":
        return render(replace(material, rules=[]), None, budget, only=("Who you are", "Calibrations"))
    return render(
        material, None, budget, only=("Notes", "The user", "Calibrations") if request.lane == "factual" else None
    )


def _stored_words(call: Call, task: str | None) -> str:
    results = [r for r in recall(call, requests.Recall(query=task)).results if r.kind not in _INTERPRETED]
    # As JSON strings the words stay exact, and cannot pose as anything else.
    return (
        "\n".join(f"- [{short(r.id)} {r.at[:10]}] {json.dumps(r.text, ensure_ascii=False)}" for r in results)
        or "Nothing is stored on this."
    )
