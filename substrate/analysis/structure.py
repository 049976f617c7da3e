"""What rests on what, and what rests on nothing."""

import networkx as nx
import pandas as pd

from substrate.analysis.frames import frame, summary
from substrate.analysis.history import View
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.records import ABOUT_THE_AGENT, ABOUT_THE_USER, LINEAGE, Memory, Note

_ABOUT = ("id", "type", "kind", "content", "status")


def foundations(view: View) -> pd.DataFrame:
    def shown(identifier: str) -> str:
        return view.standing_for.get(identifier, identifier)

    # A memory that was archived since still carries what rested on it to its own sources.
    rests: nx.DiGraph[str] = nx.DiGraph()
    for link in view.known_links:
        if link.relation == "derived_from" and view.shows(link):
            rests.add_edge(shown(link.source), shown(link.target))
    rows = []
    for identifier in view.shown:
        if identifier in rests and (above := nx.ancestors(rests, identifier) & view.shown.keys()):
            directly = len(above.intersection(rests.predecessors(identifier)))
            rows.append(summary(view, identifier, dependants=len(above), directly=directly))
    rows.sort(key=lambda row: (-row["dependants"], -row["directly"]))
    return frame(rows, (*_ABOUT, "confidence", "directly", "dependants"))


def orphans(view: View) -> pd.DataFrame:
    """The briefing brings what is about the user or the agent without a link, so those are no orphans."""
    tied = {end for source, _, target in view.ties for end in (source, target)}
    rows = [
        summary(view, i, days=round(clock.seconds_between(memory.at, view.lens.as_of) / 86400, 1))
        for i, memory in view.shown.items()
        if i not in tied and isinstance(memory, Note) and memory.kind not in ABOUT_THE_USER + ABOUT_THE_AGENT
    ]
    rows.sort(key=lambda row: (-row["importance"], -row["days"]))
    return frame(rows, (*_ABOUT, "project", "importance", "days"))


def provenance(view: View, identifier: str) -> pd.DataFrame:
    return _by_distance(view, view.lineage(*LINEAGE), view.find(identifier).id)


def fallout(view: View, identifier: str | None) -> pd.DataFrame:
    corrections = list(view.lineage("corrects").edges)
    if identifier is not None:
        named = view.find(identifier).id
        corrections = [(new, old) for new, old in corrections if old == named] or [
            (new, old) for new, old in corrections if new == named
        ]
        if not corrections:
            raise SubstrateError(
                "INVALID_ARGUMENT", f"{named} was not corrected and corrects nothing; give one that is"
            )
    heirs = view.lineage(*LINEAGE).reverse()
    reaches = [(old, *_reach(view, heirs, new, old)) for new, old in corrections]
    if not reaches:
        return _by_distance(view, heirs, None)
    old, between, suspect = max(reversed(reaches), key=lambda reach: len(reach[2]))
    table = _by_distance(view, between, old)
    return table[table.index.isin([old, *suspect])]


def _reach(view: View, heirs: "nx.DiGraph[str]", new: str, old: str) -> tuple["nx.DiGraph[str]", set[str]]:
    """The ways down from a corrected memory, and those on them that it made suspect, then or when they were written."""
    merged = [old]
    for identifier in merged:
        if view.known[identifier].merged:
            merged += [p for p in heirs.predecessors(identifier) if heirs[p][identifier]["relation"] == "supersedes"]
    others = nx.restricted_view(heirs, [new], [])
    below = {heir for source in merged for heir in nx.descendants(others, source)} - set(merged)
    between = nx.DiGraph(heirs.subgraph({old, *below}))
    between.add_edges_from((old, heir) for source in merged for heir in heirs[source] if heir in below)
    when = next((at for at, state in view.known[old].timeline() if state.status == "corrected"), clock.FOREVER)
    return between, {identifier for identifier in below if _suspect_from(view.known[identifier], when)}


def _suspect_from(memory: Memory, when: str) -> bool:
    return memory.state_known_at(max(when, memory.recorded_at)).status == "suspect"


def _by_distance(view: View, graph: "nx.DiGraph[str]", start: str | None) -> pd.DataFrame:
    distances = nx.single_source_shortest_path_length(graph, start) if start else {}
    rows = [summary(view, identifier, distance=distance) for identifier, distance in distances.items()]
    rows.sort(key=lambda row: (row["distance"], row["recorded_at"]))
    return frame(rows, (*_ABOUT, "agent", "reason", "recorded_at", "distance"))
