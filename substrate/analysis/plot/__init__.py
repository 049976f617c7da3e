"""A matplotlib figure of each analysis. They need the `plots` extra."""

from substrate.analysis.plot.charts import drift, foundations, learning, orphans, scores, versions
from substrate.analysis.plot.networks import fallout, graph, provenance, subjects, themes

__all__ = [
    "drift", "fallout", "foundations", "graph", "learning", "orphans", "provenance", "scores", "subjects", "themes",
    "versions",
]  # fmt: skip
