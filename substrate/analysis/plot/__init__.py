"""A matplotlib figure of each analysis. They need the `plots` extra."""

from substrate.analysis.plot.bars import foundations, orphans, scores
from substrate.analysis.plot.networks import fallout, graph, provenance, themes
from substrate.analysis.plot.timelines import drift, learning, versions

__all__ = [
    "drift", "fallout", "foundations", "graph", "learning", "orphans", "provenance", "scores", "themes", "versions"
]  # fmt: skip
