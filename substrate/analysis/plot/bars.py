"""Figures with a row for each memory."""

from collections.abc import Iterable
from typing import Any

from substrate.analysis.plot import canvas
from substrate.analysis.plot.canvas import MUTED, Figure, colour, label
from substrate.analysis.snapshot import Snapshot, count
from substrate.model.errors import SubstrateError
from substrate.model.replies import Recalled

_PARTS = {
    "vector": ("meaning", "#4F9BD1"),
    "text": ("words", "#5FCBA0"),
    "coverage": ("share of the query's words", "#BFE8D6"),
    "exact": ("exact identifier", "#F2B134"),
    "link": ("linked to a better result", "#8F68CC"),
    "tag": ("shares its tag", "#D9C8F2"),
    "standing": ("importance, confidence, age", "#A5ABB6"),
}
_OTHER_COLOURS = ("#F4907C", "#C9C2B4", "#2A9D72", "#C48812", "#8EC5EC", "#D65C44", "#667080")


def _rows(title: str, subtitle: str, texts: Iterable[str], measure: str) -> tuple[Figure, Any]:
    labels = [label(text, 58, 2) for text in texts]
    figure, axes = canvas.start(title, subtitle, 1 + 0.4 * len(labels))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color=canvas.FAINT)
    axes.set_xlabel(measure, size=9, color=MUTED)
    return figure, axes


def foundations(snapshot: Snapshot, top: int = 12) -> Figure:
    title, table = "What most rests on", snapshot.foundations()
    if table.empty:
        return canvas.nothing(title, f"No memory of {snapshot.identity} is derived from another.")
    shown = table.head(count("top", top))
    about = f"{snapshot.identity}. What rested on an earlier version counts for the present one."
    measure = "memories that rest on it: directly (solid), and through others (pale)"
    figure, axes = _rows(title, about + canvas.of(len(shown), len(table)), shown["content"], measure)
    rows, colours = range(len(shown)), [colour(name) for name in shown["type"]]
    axes.bar_label(axes.barh(rows, shown["dependants"], 0.66, color=colours, alpha=0.35), padding=4, size=9)
    axes.barh(rows, shown["directly"], 0.66, color=colours)
    canvas.counted(axes.xaxis)
    canvas.legend(figure, canvas.types(shown["type"]))
    return figure


def orphans(snapshot: Snapshot, top: int = 12) -> Figure:
    title, table = "Orphans", snapshot.orphans()
    if table.empty:
        return canvas.nothing(title, f"{snapshot.identity} has no note that stands alone.")
    shown = table.head(count("top", top))
    about = f"{snapshot.identity}. Notes with no link to a memory in force, the most important first."
    figure, axes = _rows(title, about + canvas.of(len(shown), len(table)), shown["content"], "days old")
    rows = range(len(shown))
    axes.hlines(rows, 0, shown["days"], color=colour("Memory"), linewidth=2, zorder=1)
    axes.scatter(shown["days"], rows, 110 + 45 * shown["importance"], colour("Note"), zorder=2, clip_on=False)
    for row, days, importance in zip(rows, shown["days"], shown["importance"], strict=True):
        axes.text(days, row, importance, size=8.5, ha="center", va="center_baseline")
    axes.set_xlim(0, max(1, shown["days"].max() * 1.06))
    canvas.legend(figure, {"importance, from 1 to 10": canvas.swatch(colour("Note"), "o")})
    return figure


def scores(explained: Recalled) -> Figure:
    """What each score is made of, from the reply of `Substrate.explain`."""
    title, results = "Why recall ranked as it did", explained.results
    if not results:
        return canvas.nothing(title, "Nothing was found.")
    if any(result.parts is None for result in results):
        raise SubstrateError("INVALID_ARGUMENT", "these results have no parts; pass the reply of explain, not recall")
    parts = [result.parts or {} for result in results]
    others = sorted({name for each in parts for name in each} - _PARTS.keys())
    styles = _PARTS | {name: (name, _OTHER_COLOURS[n % len(_OTHER_COLOURS)]) for n, name in enumerate(others)}
    about = explained.note or "The best result is first. A part left of zero counts against it."
    figure, axes = _rows(title, about, (result.text for result in results), "parts of the score")
    for row, each in enumerate(parts):
        ends = {True: 0.0, False: 0.0}
        for name in filter(each.__contains__, styles):
            axes.barh(row, each[name], 0.66, left=ends[each[name] > 0], color=styles[name][1])
            ends[each[name] > 0] += each[name]
        axes.annotate(f"{sum(each.values()):.2f}", (ends[True], row), (4, -3), textcoords="offset points", size=9)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.07)
    used = (style for name, style in styles.items() if any(name in each for each in parts))
    canvas.legend(figure, {name: canvas.swatch(fill) for name, fill in used})
    return figure
