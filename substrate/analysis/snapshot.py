"""The public face of an identity's history."""

import networkx as nx
import pandas as pd

from substrate.analysis import change, frames, structure, themes
from substrate.analysis.history import History, View
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.records import Link, Memory


class Snapshot:
    """An identity as `load` read it: what was true at `as_of`, by what the store held at `known_at`."""

    def __init__(self, history: History, as_of: object = None, known_at: object = None) -> None:
        lens = clock.Lens.of(history.now, _instant("as_of", as_of), _instant("known_at", known_at))
        self._view = View(history, lens)
        self.identity = history.identity

    def __repr__(self) -> str:
        lens = self._view.lens
        known = "" if lens.known_at == clock.FOREVER else f", known at {lens.known_at[:16]}"
        return f"<Snapshot of {self.identity}: {len(self._view.shown):,} memories as of {lens.as_of[:16]}{known}>"

    def at(self, *, as_of: object = None, known_at: object = None) -> "Snapshot":
        """The same identity at another time. Nothing is read again."""
        return Snapshot(self._view.history, as_of, known_at)

    def graph(self, *, retired: bool = False) -> "nx.MultiDiGraph[str]":
        """Nodes and edges are keyed by id, and hold the columns of `memories` and `links`."""
        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(identity=self.identity)
        graph.add_nodes_from((memory.id, frames.row(self._view, memory)) for memory in self._memories(retired))
        for link in self._links(retired):
            fields = frames.row(self._view, link)
            graph.add_edge(fields.pop("source"), fields.pop("target"), link.id, **fields)
        return graph

    def memories(self, *, retired: bool = False) -> pd.DataFrame:
        """With `retired`, all that the store held: old versions, archived memories and candidates too."""
        return frames.frame((frames.row(self._view, memory) for memory in self._memories(retired)), frames.MEMORY)

    def links(self, *, retired: bool = False) -> pd.DataFrame:
        return frames.frame((frames.row(self._view, link) for link in self._links(retired)), frames.LINK)

    def evidence(self) -> pd.DataFrame:
        """What sessions said of memories: that one held or failed, that they back it, or a review's decision."""
        return frames.frame(map(vars, self._view.evidence), frames.EVIDENCE)

    def foundations(self) -> pd.DataFrame:
        """The memories that others rest on, by how many do: `directly`, and in all (`dependants`)."""
        return structure.foundations(self._view)

    def themes(self, limit: int = 2000) -> pd.DataFrame:
        """The newest `limit` memories, each with its community by links, tags and meaning, the largest first."""
        return themes.table(self._view, themes.find(self._view, count("limit", limit)))

    def drift(self, steps: int = 20) -> pd.DataFrame:
        """What made up the self at even steps from the first write, and what changed since the step before."""
        return change.drift(self._view, count("steps", steps))

    def learning(self) -> pd.DataFrame:
        """Each calibration's mistakes, wordings and evidence in order, with the standing that each left it in."""
        return change.learning(self._view)

    def fallout(self, id: str | None = None) -> pd.DataFrame:
        """A corrected memory, then all that its correction made suspect. With no id, the one that reached most."""
        return structure.fallout(self._view, id)

    def provenance(self, id: str) -> pd.DataFrame:
        """A memory, then all that it rests on or took the place of, at any distance."""
        return structure.provenance(self._view, id)

    def orphans(self) -> pd.DataFrame:
        """Notes with no link to a memory in force, the most important first."""
        return structure.orphans(self._view)

    def _memories(self, retired: bool) -> list[Memory]:
        return list((self._view.known if retired else self._view.shown).values())

    def _links(self, retired: bool) -> list[Link]:
        view = self._view
        return [
            link
            for link in view.known_links
            if retired or (link.source in view.shown and link.target in view.shown and view.shows(link))
        ]


def _instant(name: str, value: object) -> str | None:
    try:
        return None if value is None else clock.parse(value)
    except ValueError as error:
        raise SubstrateError("INVALID_ARGUMENT", f"{name}: {error}") from None


def count(name: str, value: int) -> int:
    if not isinstance(value, int) or value < 1:
        raise SubstrateError("INVALID_ARGUMENT", f"{name} is {value!r}; give a whole number of at least 1")
    return value
