"""Links what cannot both be true. Which side is right is for an agent or the person to say."""

from collections import Counter

from substrate.curator.merging import JUDGED_CHARACTERS
from substrate.curator.neighbourhoods import Neighbourhood, Pair
from substrate.curator.run import Run
from substrate.engine.call import Call
from substrate.language import claims
from substrate.ledger.chain import Draft
from substrate.model.records import Link, Memory

# Where the words themselves deny a claim, the model need only agree.
_CONTRADICTED, _DENIED = 0.95, 0.5
_JUDGED_FOR_EACH = 3


def link_conflicts(run: Run, neighbourhood: Neighbourhood) -> None:
    asked = Counter[str]()
    doubtful: list[tuple[Pair, tuple[str, str]]] = []
    for tie in neighbourhood.open():
        if asked[tie.new.id] < _JUDGED_FOR_EACH and not tie.relations - {"relates_to"} and (pair := _at_odds(tie)):
            asked[tie.new.id] += 1
            doubtful.append((tie, pair))
    pairs = [pair for _, pair in doubtful]
    least = [_DENIED if claims.plainly_denied(*pair) else _CONTRADICTED for pair in pairs]
    verdicts = run.engine.judge.both_ways("contradiction", pairs, least)
    for (tie, _), contradicts in zip(doubtful, verdicts, strict=True):
        if contradicts:
            newest_first = sorted(tie[:2], key=lambda memory: -memory.event)
            run.step("conflict", [memory.id for memory in newest_first], _link)
            neighbourhood.ties[neighbourhood.ties.index(tie)] = tie._replace(relations=frozenset({"contradicts"}))


def _at_odds(tie: Pair) -> tuple[str, str] | None:
    """The words to judge: of long texts, the one sentence in which they differ."""
    first, second = tie.claims
    if tie.new.at[:10] != tie.other.at[:10] and any(map(claims.depends_on_its_day, tie.claims)):
        return None
    if max(len(first), len(second)) > JUDGED_CHARACTERS:
        first, second = claims.differing_sentences(first, second)
    fits = 0 < min(len(first), len(second)) <= max(len(first), len(second)) <= JUDGED_CHARACTERS
    return (first, second) if fits and claims.opposed(first, second) else None


def _link(call: Call, draft: Draft, sides: list[Memory]) -> Link:
    return draft.add(Link(source=sides[0].id, relation="contradicts", target=sides[1].id, valid_from=draft.now))
