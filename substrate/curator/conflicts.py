"""Links what cannot both be true. Which side is right is for an agent or the person to say.

A conflict needs a denial, an opposite or another value, and the judge's agreement both ways. Two values must also seem
to be of one subject and property, so that one bug in two browsers is no conflict.
"""

from collections import Counter
from itertools import compress

from substrate.curator.merging import JUDGED_CHARACTERS
from substrate.curator.neighbourhoods import Neighbourhood, Pair
from substrate.curator.run import Run
from substrate.language import claims, replacement
from substrate.language.models import Judge
from substrate.ledger.chain import Draft
from substrate.model.records import Link, Memory

# Where the words themselves deny a claim, the model need only agree.
_CONTRADICTED, _DENIED = 0.95, 0.5
_OF_ONE_THING = 0.0
_JUDGED_FOR_EACH = 3


def link_conflicts(run: Run, neighbourhood: Neighbourhood) -> None:
    asked = Counter[str]()
    doubtful, texts = list[Pair](), list[tuple[str, str]]()
    for pair in neighbourhood.open():
        if asked[pair.new.id] >= _JUDGED_FOR_EACH or not pair.undecided:
            continue
        words = _at_odds(pair)
        if words and not run.graph.value("conflict_is_settled", id=pair.new.id, other=pair.other.id):
            asked[pair.new.id] += 1
            doubtful.append(pair)
            texts.append(words)
    least = [_DENIED if claims.plainly_denied(*words) else _CONTRADICTED for words in texts]
    verdicts = run.judge.both_ways("contradiction", texts, least)
    for pair, words in compress(zip(doubtful, texts, strict=True), verdicts):
        if _about_one_thing(run.judge, pair, words):
            newest_first = sorted((pair.new, pair.other), key=lambda memory: -memory.event)
            run.step("conflict", [memory.id for memory in newest_first], _link)
            neighbourhood.pairs[neighbourhood.pairs.index(pair)] = pair._replace(relations=frozenset({"contradicts"}))


def _about_one_thing(judge: Judge, pair: Pair, words: tuple[str, str]) -> bool:
    """To a model, one bug in two browsers is a contradiction. So two values must be of one subject and property."""
    if claims.denied_or_reversed(*words):
        return True
    earlier, later = words if pair.new.event < pair.other.event else words[::-1]
    return replacement.verdicts(judge, [replacement.Statements(earlier, later, pair.nearness)])[0] > _OF_ONE_THING


def _at_odds(pair: Pair) -> tuple[str, str] | None:
    """The words to judge: of long texts, the one sentence in which they differ."""
    first, second = pair.claims
    if pair.speaks_of_two_days:
        return None
    if max(len(first), len(second)) > JUDGED_CHARACTERS:
        first, second = claims.differing_sentences(first, second)
    fits = 0 < min(len(first), len(second)) <= max(len(first), len(second)) <= JUDGED_CHARACTERS
    return (first, second) if fits and claims.opposed(first, second) else None


def _link(draft: Draft, sides: list[Memory]) -> Link:
    return draft.add(Link(source=sides[0].id, relation="contradicts", target=sides[1].id, valid_from=draft.now))
