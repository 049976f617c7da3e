"""Puts on the agenda what takes judgement: a merged wording for near repeats, a reflection for a theme."""

from substrate.curator.neighbourhoods import Neighbourhood, Pair
from substrate.curator.run import Run
from substrate.language import claims
from substrate.model import limits

_ALIKE, _ON_ONE_THEME = 0.8, 0.55
_THEME, _MEMBERS = 4, 8
_KEPT = 100


def suggest(run: Run, neighbourhood: Neighbourhood) -> None:
    ties = [tie for tie in neighbourhood.open() if not tie.relations - {"relates_to"}]
    alike = [
        t for t in ties if t.nearness >= _ALIKE and t.new.kind == t.other.kind and claims.same_particulars(*t.claims)
    ]
    themed = [
        t for t in ties if t.nearness >= _ON_ONE_THEME and max(t.new.depth, t.other.depth) < limits.REFLECTION_DEPTH
    ]
    events = {memory.id: memory.event for tie in ties for memory in tie[:2]}
    repeats = _communities(alike, 2)
    found = [("merge", ids) for ids in repeats]
    found += [("reflect", ids) for ids in _communities(themed, _THEME) if not any({*ids} <= {*r} for r in repeats)]
    run.report.suggested += len(found)
    for kind, ids in found if not run.dry else ():
        ids.sort(key=lambda identifier: -events[identifier])
        run.graph.write("replace_cluster", kind=kind, ids=ids, since=events[ids[0]], most=_KEPT)


def _communities(ties: list[Pair], least: int) -> list[list[str]]:
    """Of each, the members that are most tied to the rest."""
    if not ties:
        return []
    # It stays in memory once it is loaded, and most rounds have nothing to do.
    import networkx as nx

    graph: nx.Graph[str] = nx.Graph()
    graph.add_weighted_edges_from((tie.new.id, tie.other.id, tie.nearness) for tie in ties)
    # The resolution is low because these graphs are small, and modularity would split a single theme.
    groups = nx.community.louvain_communities(graph, resolution=0.5, seed=0)
    return [
        sorted(group, key=lambda member: (-graph.degree(member, "weight"), member))[:_MEMBERS]
        for group in groups
        if len(group) >= least
    ]
