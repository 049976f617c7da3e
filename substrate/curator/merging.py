"""Merges what provably says the same. The merged memory keeps one source's very words, so nothing is invented."""

from substrate.curator.neighbourhoods import Neighbourhood, Pair, claim
from substrate.curator.run import Run
from substrate.engine.call import Call
from substrate.language import claims
from substrate.ledger.chain import Draft
from substrate.memory.lookup import evidence_for
from substrate.memory.revise import merge
from substrate.model.kinds import STANDING_ORDERS
from substrate.model.records import Calibration, Memory

JUDGED_CHARACTERS = 600
"""Past this a small model loses track, so longer texts merge only word for word."""
ENTAILED = 0.5
_NEAR = 0.7


def merge_repeats(run: Run, neighbourhood: Neighbourhood) -> None:
    ties = [tie for tie in neighbourhood.ties if tie.nearness >= _NEAR and mergeable(run, tie)]
    apart = [set(ids) for ids in run.graph.column("undone_merges", ids=list({m.id for t in ties for m in t[:2]}))]
    worded = [tie for tie in ties if not claims.word_for_word(*tie.claims)]
    doubtful = [tie for tie in worded if _may_be_same(tie)]
    verdicts = run.engine.judge.both_ways("entailment", [tie.claims for tie in doubtful], ENTAILED)
    proven = [tie for tie in ties if claims.word_for_word(*tie.claims)]
    proven += [tie for tie, entailed in zip(doubtful, verdicts, strict=True) if entailed]
    memories = {memory.id: memory for tie in proven for memory in tie[:2]}
    same: dict[str, list[str]] = {}
    for new, other, *_ in proven:
        same.setdefault(new.id, []).append(other.id)
        same.setdefault(other.id, []).append(new.id)
    kept_wordings = set()
    # Each source is proven against the wording that is kept, not merely against another source.
    for kept in sorted(memories.values(), key=lambda m: (not m.merged, -len(claim(m)), m.event)):
        group = [kept.id]
        for other_id in same[kept.id]:
            if other_id not in neighbourhood.taken and not any(other_id in ids and ids & {*group} for ids in apart):
                group.append(other_id)
        if kept.id not in neighbourhood.taken and len(group) > 1:
            run.step("merge", group, _keep_the_first)
            neighbourhood.taken.update(group)
            kept_wordings.add(kept.id)
    if run.dry:
        # No merged memory is made, so the wording that it would keep stands in for it in the later passes.
        neighbourhood.taken -= kept_wordings


def mergeable(run: Run, tie: Pair) -> bool:
    """All but what they say."""
    new, other = tie.new, tie.other
    return (
        new.kind == other.kind
        and new.valid_until == other.valid_until
        and not tie.relations - {"relates_to"}
        and not (new.at[:10] != other.at[:10] and any(map(claims.depends_on_its_day, tie.claims)))
        and not any(_has_standing(run, memory) for memory in (new, other))
        and (not isinstance(new, Calibration) or _fields(new) == _fields(other))
    )


def _has_standing(run: Run, memory: Memory) -> bool:
    """A merge would cost an order the person's authority, or a calibration the rungs that it has climbed."""
    return (memory.kind in STANDING_ORDERS and memory.origin in ("user", "operator")) or (
        isinstance(memory, Calibration) and bool(evidence_for(run.graph, memory.id))
    )


def _fields(calibration: Memory) -> list[list[str]]:
    return [getattr(calibration, name).casefold().split() for name in ("domain", "generalization", "failure_mode")]


def _may_be_same(tie: Pair) -> bool:
    first, second = tie.claims
    short = max(len(first), len(second)) <= JUDGED_CHARACTERS
    return short and claims.same_particulars(first, second) and claims.same_roles(first, second)


def _keep_the_first(call: Call, draft: Draft, sources: list[Memory]) -> Memory:
    return merge(call, draft, sources, sources[0].content, sources[0].title)
