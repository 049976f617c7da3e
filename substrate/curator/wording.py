"""Has an LLM word the agenda's clusters. It only proposes: a wording is applied if the checks here can vouch for it."""

from functools import partial

from substrate.curator import llm
from substrate.curator.merging import ENTAILED, JUDGED_CHARACTERS, mergeable
from substrate.curator.neighbourhoods import Tie, claim
from substrate.curator.run import Run
from substrate.ledger.draft import Draft
from substrate.memory.consolidate import merge
from substrate.memory.engine import Call
from substrate.memory.lookup import load
from substrate.memory.reflect import draft_reflection
from substrate.model import requests
from substrate.model.ids import fingerprint
from substrate.model.records import Memory
from substrate.recall import claims
from substrate.recall.paraphrases import relatedness_to
from substrate.recall.repeats import are_repeats, wording
from substrate.rules.orders import risky_parts

_IN_A_RUN = 5
_SHORTEST = 15
_ON_THE_THEME, _CONTRADICTED, _CONFIDENCE = 0.35, 0.9, 0.6
_ASKED = {
    "merge": "These notes say the same thing. Write it once, keeping every name and number and adding nothing.",
    "reflect": "In one or two sentences, say what these notes mean together. Add no name or number of your own.",
}
_CUT_OFF = (
    f"The LLM was cut off at {llm.MOST_TOKENS:,} tokens before it answered, as a model that thinks at length is. "
    "Its clusters stay on the agenda, and another SUBSTRATE_LLM_MODEL will be asked about them."
)


def word_clusters(run: Run) -> None:
    """Each model is asked about a cluster once."""
    settings = run.engine.settings
    model = fingerprint(settings.llm_url, settings.llm_model)
    for kind, ids in run.graph.rows("clusters", model=model, limit=_IN_A_RUN):
        sources = load(run.graph, ids)
        text, cut_off = llm.ask(settings, _ASKED[kind], [claim(source)[:JUDGED_CHARACTERS] for source in sources])
        sound = _merges if kind == "merge" else _reflects
        if text and _invents_nothing(text, sources) and sound(run, text, sources):
            run.step(kind, ids, partial(_merge if kind == "merge" else _reflect, text))
        elif cut_off and not text:
            run.note(_CUT_OFF)
        else:
            run.note("Some of the LLM's wordings failed the checks, so their clusters stay on the agenda.")
        if not run.dry:
            run.graph.write("cluster_tried", kind=kind, ids=ids, model=model)
        run.lease.renew()


def _invents_nothing(text: str, sources: list[Memory]) -> bool:
    if not _SHORTEST <= len(text) <= JUDGED_CHARACTERS or not " ".join(text.split()).isprintable():
        return False
    given = "\n".join(map(claim, sources))
    said, known = wording(text), set(wording(given).stems)
    return {*said.numbers, *said.names} <= known and all(found in given for found in risky_parts(text))


def _merges(run: Run, text: str, sources: list[Memory]) -> bool:
    pairs = [(claim(source), text) for source in sources]
    return (
        all(mergeable(run, Tie(sources[0], other, 1.0, frozenset())) for other in sources[1:])
        and all(len(old) <= JUDGED_CHARACTERS and claims.same_particulars(old, text) for old, _ in pairs)
        # A model's say-so does not outweigh the guard on who does what to whom.
        and all(claims.same_roles(*pair) for pair in pairs)
        and all(run.engine.judge.both_ways("entailment", pairs, ENTAILED))
    )


def _reflects(run: Run, text: str, sources: list[Memory]) -> bool:
    given = [claim(source)[:JUDGED_CHARACTERS] for source in sources]
    near = sorted(relatedness_to(run.engine.embedder, text, given) or [0.0])
    opposed = [(old, text) for old in given if claims.opposed(old, text)]
    return (
        near[len(near) // 2] >= _ON_THE_THEME
        and not any(are_repeats(text, old) or text in old or old in text for old in given)
        and not any(run.engine.judge.odds("contradiction", opposed) >= _CONTRADICTED)
    )


def _merge(text: str, call: Call, draft: Draft, sources: list[Memory]) -> Memory:
    return merge(call, draft, sources, text, None)


def _reflect(text: str, call: Call, draft: Draft, sources: list[Memory]) -> Memory:
    reflection = draft_reflection(call, draft, requests.Reflect(sources=[s.id for s in sources], content=text))
    reflection.confidence = min(reflection.confidence, _CONFIDENCE)
    return reflection
