"""What an identity knows about: its subjects, as a table and as a graph."""

from collections import Counter
from collections.abc import Container
from itertools import combinations
from typing import Any

import networkx as nx
import pandas as pd

from substrate.analysis.history import Tie, View, frame

_OF_ONE_MEMORY = 20
"""A memory that names more is a list, and says little of how any two of them are related."""


def named_ties(view: View, memories: Container[str]) -> dict[str, list[Tie]]:
    """By each subject's fullest name among these memories. Files of one name in two projects count as one."""
    by_subject: dict[str, list[Tie]] = {}
    for tie in view.history.ties:
        if tie.memory in memories:
            by_subject.setdefault(tie.subject, []).append(tie)
    named: dict[str, list[Tie]] = {}
    for ties in by_subject.values():
        written = Counter(tie.name for tie in ties)
        name = max(written, key=lambda name: (sum(map(str.isalnum, name)), written[name], name))
        named.setdefault(name, []).extend(ties)
    return named


def subject_graph(view: View) -> "nx.Graph[str]":
    graph: nx.Graph[str] = nx.Graph()
    names_of: dict[str, list[str]] = {}
    for name, ties in sorted(named_ties(view, view.shown).items()):
        memories = {tie.memory for tie in ties}
        about, at = len({tie.memory for tie in ties if tie.main}), max(view.shown[i].at for i in memories)
        graph.add_node(name, memories=len(memories), about=about, at=at)
        for memory in memories:
            names_of.setdefault(memory, []).append(name)
    shared = Counter(
        pair for names in names_of.values() if len(names) <= _OF_ONE_MEMORY for pair in combinations(names, 2)
    )
    graph.add_weighted_edges_from((*pair, count) for pair, count in sorted(shared.items()))
    return graph


def subjects_table(view: View) -> pd.DataFrame:
    graph = subject_graph(view)
    rows: list[dict[str, Any]] = [
        fields | {"name": name, "neighbours": len(graph[name])} for name, fields in graph.nodes(data=True)
    ]
    rows.sort(key=lambda row: -row["memories"])
    return frame(rows, ("name", "memories", "about", "neighbours", "at")).set_index("name")
