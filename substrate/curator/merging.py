"""Merges what provably says the same. The merged memory keeps one source's very words, so nothing is invented.

Unless two texts are the same word for word, the judge must find that each follows from the other, and `claims` must
find the same subjects, numbers, dates, code, letter case and words of doubt. Their shared words must stand in the same
order, or else they are freely reworded and the judge is 90% sure. The same words in another order never merge, but for
a passive voice, a fronted phrase and the like. A title counts as part of the text.
"""

from functools import partial
from itertools import permutations

from substrate.curator.neighbourhoods import Neighbourhood, Pair, claim
from substrate.curator.run import Run
from substrate.engine.projects import Projects
from substrate.graph.database import Graph
from substrate.language import claims
from substrate.ledger.chain import Draft
from substrate.memory.lookup import evidence_for
from substrate.memory.revise import merge
from substrate.model.clock import FOREVER
from substrate.model.kinds import STANDING_ORDERS
from substrate.model.records import Calibration, Memory
from substrate.model.team import is_the_teams

JUDGED_CHARACTERS = 600
"""Past this a small model loses track, so longer texts merge only word for word."""
ENTAILED, _SURELY_ENTAILED = 0.5, 0.9
_NEAR = 0.7


def merge_repeats(run: Run, neighbourhood: Neighbourhood) -> None:
    pairs = [pair for pair in neighbourhood.pairs if pair.nearness >= _NEAR and mergeable(run.graph, pair)]
    apart = _kept_apart(run.graph, pairs)
    worded = [pair for pair in pairs if not claims.word_for_word(*pair.claims)]
    least = {pair.ids: _least_odds(*pair.claims) for pair in worded}
    doubtful = [pair for pair in worded if least[pair.ids] < 1]
    verdicts = run.judge.both_ways("entailment", [p.claims for p in doubtful], [least[p.ids] for p in doubtful])
    proven = [pair for pair in pairs if claims.word_for_word(*pair.claims)]
    proven += [pair for pair, entailed in zip(doubtful, verdicts, strict=True) if entailed]
    memories = {memory.id: memory for pair in proven for memory in (pair.new, pair.other)}
    same: dict[str, list[str]] = {}
    for pair in proven:
        same.setdefault(pair.new.id, []).append(pair.other.id)
        same.setdefault(pair.other.id, []).append(pair.new.id)
    kept_wordings = set()
    # Each source is proven against the wording that is kept, not merely against another source.
    for kept in sorted(memories.values(), key=lambda m: (not m.merged, -len(claim(m)), m.event)):
        group = [kept.id]
        for other_id in same[kept.id]:
            if other_id not in neighbourhood.taken and not any(other_id in ids and ids & {*group} for ids in apart):
                group.append(other_id)
        if kept.id not in neighbourhood.taken and len(group) > 1:
            run.step("merge", group, partial(_keep_the_first, run.projects(), run.settings.evidence_gap))
            neighbourhood.taken.update(group)
            kept_wordings.add(kept.id)
    if run.dry:
        # No merged memory is made, so the wording that it would keep stands in for it in the later passes.
        neighbourhood.taken -= kept_wordings


def _kept_apart(graph: Graph, pairs: list[Pair]) -> list[set[str]]:
    """The ids of merges that were undone, and of two notes between which the value was another."""
    paired = list({identifier for pair in pairs for identifier in pair.ids})
    undone = [set(ids) for ids in graph.column("undone_merges", ids=paired)]
    # Merged, the two would be as old as the first, and so lose to the value between them.
    changed = dict(map(tuple, graph.rows("first_changes", ids=paired)))
    return undone + [
        {earlier.id, later.id}
        for pair in pairs
        for earlier, later in permutations((pair.new, pair.other))
        if changed.get(earlier.id, FOREVER) < later.valid_from
    ]


def mergeable(graph: Graph, pair: Pair) -> bool:
    """Whether the two could be merged, provided that they say the same."""
    new, other = pair.new, pair.other
    return (
        new.kind == other.kind
        and new.valid_until == other.valid_until
        and pair.undecided
        and not pair.speaks_of_two_days
        and not any(_has_standing(graph, memory) for memory in (new, other))
        and (not isinstance(new, Calibration) or _fields(new) == _fields(other))
    )


def _has_standing(graph: Graph, memory: Memory) -> bool:
    """A merge would cost an order the person's authority, a calibration its rungs, or a team's memory its file."""
    if is_the_teams(memory):
        return True
    return (memory.kind in STANDING_ORDERS and memory.origin in ("user", "operator")) or (
        isinstance(memory, Calibration) and bool(evidence_for(graph, memory.id))
    )


def _fields(calibration: Memory) -> list[list[str]]:
    return [getattr(calibration, name).casefold().split() for name in ("domain", "generalization", "failure_mode")]


def _least_odds(first: str, second: str) -> float:
    """How sure the judge must be. The less the words themselves prove, the surer."""
    if max(len(first), len(second)) > JUDGED_CHARACTERS:
        return 1
    if claims.same_particulars(first, second) and claims.same_roles(first, second):
        return ENTAILED
    return _SURELY_ENTAILED if claims.freely_reworded(first, second) else 1


def _keep_the_first(projects: Projects, gap: float, draft: Draft, sources: list[Memory]) -> Memory:
    return merge(draft, sources, sources[0].content, sources[0].title, projects, gap)
