"""Communities of memories. Most memories have few links, so tags and meaning tie them too."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from substrate.analysis.frames import frame, summary
from substrate.analysis.history import View
from substrate.model.records import Memory
from substrate.recall.terms import STOP_WORDS, stem

_NEIGHBOURS, _SMALLEST, _NAMING_WORDS = 4, 3, 3
_NEAR_COSINE = 0.3


class Themes(NamedTuple):
    graph: "nx.Graph[str]"
    members: dict[str, list[str]]
    """By name, the largest first."""


def find(view: View, limit: int) -> Themes:
    ids = list(view.shown)[-limit:]
    # Louvain walks sets, and only numbers fall in the same order in every process.
    number = {identifier: n for n, identifier in enumerate(ids)}
    weights: dict[tuple[int, int], float] = {}
    linked = ((source, target, 1.0) for source, _, target in view.ties if source in number and target in number)
    for a, b, weight in (*linked, *_by_tag(view, ids), *_by_meaning(view, ids)):
        pair = min(number[a], number[b]), max(number[a], number[b])
        weights[pair] = weights.get(pair, 0) + weight
    graph: nx.Graph[Any] = nx.Graph()
    graph.add_nodes_from(range(len(ids)))
    graph.add_weighted_edges_from((*pair, weight) for pair, weight in weights.items())
    found = sorted(nx.community.louvain_communities(graph, seed=0), key=lambda group: (-len(group), min(group)))
    groups = [[ids[n] for n in sorted(group)] for group in found if len(group) >= _SMALLEST]
    words = {identifier: _words(view.known[identifier]) for identifier in ids}
    overall = Counter(root for each in words.values() for root in each)
    members: dict[str, list[str]] = {}
    for n, group in enumerate(groups, 1):
        name = _name([words[identifier] for identifier in group], overall) or f"theme {n}"
        members[f"{name} ({n})" if name in members else name] = group
    return Themes(nx.relabel_nodes(graph, dict(enumerate(ids))), members)


def table(view: View, themes: Themes) -> pd.DataFrame:
    """A memory that belongs with no others comes last, with no theme."""
    theme_of = {identifier: name for name, group in themes.members.items() for identifier in group}
    ids = dict.fromkeys([*theme_of, *themes.graph])
    return frame((summary(view, i, theme=theme_of.get(i)) for i in ids), ("id", "theme", "type", "kind", "content"))


def _by_tag(view: View, ids: list[str]) -> Iterator[tuple[str, str, float]]:
    """Each holder of a tag is tied to the few before it, so a common tag costs no more than a rare one."""
    holders: dict[str, list[str]] = {}
    for identifier in ids:
        for tag in view.known[identifier].tags:
            yield from ((identifier, other, 0.4) for other in holders.setdefault(tag, [])[-_NEIGHBOURS:])
            holders[tag].append(identifier)


def _by_meaning(view: View, ids: list[str]) -> Iterator[tuple[str, str, float]]:
    vectors = view.history.vectors(ids) if ids else {}
    embedded = [identifier for identifier in ids if identifier in vectors]
    matrix = np.array([vectors[identifier] for identifier in embedded], dtype=np.float32)
    for n, identifier in enumerate(embedded):
        cosines = matrix @ matrix[n]
        for other in np.argsort(-cosines)[: _NEIGHBOURS + 1]:
            if other != n and cosines[other] >= _NEAR_COSINE:
                yield identifier, embedded[other], float(cosines[other])


def _words(memory: Memory) -> dict[str, str]:
    """Each stem, with a word that it came from."""
    text = " ".join([*memory.tags, memory.title or "", memory.content[:400]]).lower()
    return {stem(word): word for word in re.findall(r"[^\W\d_]{3,20}", text) if word not in STOP_WORDS}


def _name(group: list[dict[str, str]], overall: Counter[str]) -> str:
    """The words that many of its memories use, and few others do."""
    inside = Counter(root for words in group for root in words)
    ranked = sorted(inside, key=lambda root: (-(inside[root] ** 2) / (overall[root] + 1), root))
    spelled = (Counter(words[root] for words in group if root in words) for root in ranked[:_NAMING_WORDS])
    return ", ".join(spellings.most_common(1)[0][0] for spellings in spelled)
