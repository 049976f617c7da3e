"""Bar charts and timelines."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import networkx as nx
import pandas as pd

from substrate.analysis import views
from substrate.analysis.plot import canvas
from substrate.analysis.plot.canvas import BAD, DOUBT, FAINT, GOOD, INK, MUTED, Figure, colour, label
from substrate.analysis.snapshot import Snapshot, count
from substrate.model.errors import SubstrateError
from substrate.model.kinds import SUCCESSION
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
_PARTS_OF_THE_SELF = {
    "tattoos": "Tattoo",
    "calibrations": "Calibration",
    "about_the_user": "Note",
    "stances": "Reflection",
}
_LADDER = ("regressed", "recorded", "same_session", "reused", "under_pressure", "survived")
_EVENTS = {
    "mistake": (colour("Mistake"), "v"),
    "recorded": (INK, "D"),
    "reworded": (MUTED, "D"),
    "held": (GOOD, "o"),
    "reminded": (DOUBT, "o"),
    "failed": (BAD, "X"),
}
_VERSIONS = 8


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


def drift(snapshot: Snapshot, steps: int = 20) -> Figure:
    title, table = "Drift", snapshot.drift(steps)
    if table.empty:
        return canvas.nothing(title, f"{snapshot.identity} has no tattoo, calibration, stance or note on its user.")
    about = f"{snapshot.identity}. Its tattoos, calibrations, stances and picture of the user, as the store held them."
    figure, (parts, changes, distance) = canvas.start(title, about, 6, nrows=3, sharex=True, height_ratios=(5, 2, 2))
    times = table.index.to_numpy()
    parts.stackplot(
        times,
        [table[part] for part in _PARTS_OF_THE_SELF],
        colors=[colour(name) for name in _PARTS_OF_THE_SELF.values()],
        labels=[part.replace("_", " ") for part in _PARTS_OF_THE_SELF],
    )
    below = table["added"] * 0
    width = max((times[-1] - times[0]) / steps, timedelta(minutes=1) / steps) * 0.7
    for name, fill in zip(views.CHANGES, (MUTED, colour("supersedes"), BAD), strict=True):
        changes.bar(times, table[name], width, below, color=fill, label=name)
        below = below + table[name]
    changes.set_ylim(0, below.max() * 1.1 or 1)
    distance.plot(times, table["distance"] * 100, color=INK, marker=".")
    distance.set_ylim(-6, 106)
    headings = (
        "Memories that make up the self",
        "Changes since the step before",
        "Distance from the latest self, in %",
    )
    for axes, heading in zip((parts, changes, distance), headings, strict=True):
        axes.set_title(heading, loc="left", size=10)
        axes.grid(axis="y", color=FAINT)
    for axes in (parts, changes):
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9, reverse=True)
        canvas.counted(axes.yaxis)
    canvas.dated(distance.xaxis)
    return figure


def learning(snapshot: Snapshot, top: int = 8) -> Figure:
    """The calibrations that were tested most."""
    title, table = "Learning curves", snapshot.learning()
    if table.empty:
        return canvas.nothing(title, f"{snapshot.identity} has no calibration.")
    curves = sorted((curve for _, curve in table.groupby("calibration", sort=False)), key=len, reverse=True)
    shown = curves[: count("top", top)]
    about = f"{snapshot.identity}. Each calibration on the evidence ladder.{canvas.of(len(shown), len(curves))}"
    rows = -(-len(shown) // 2)
    figure, grid = canvas.start(title, about, 0.6 + 1.7 * rows, nrows=rows, ncols=2, sharey=True, squeeze=False)
    start, end = min(curve["at"].min() for curve in shown), pd.Timestamp(snapshot._view.end)
    margin = max((end - start) / 30, timedelta(minutes=1))
    for axes, curve in zip(grid.flat, shown, strict=False):
        _curve(axes, curve, end)
        axes.set_xlim(start - margin, end + margin)
        canvas.dated(axes.xaxis)
        axes.xaxis.offsetText.set_visible(False)
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    seen = {event for curve in shown for event in curve["event"]}
    canvas.legend(figure, {event: canvas.swatch(*style) for event, style in _EVENTS.items() if event in seen})
    return figure


def _curve(axes: Any, curve: pd.DataFrame, end: pd.Timestamp) -> None:
    rungs = curve["standing"].fillna("regressed").map(_LADDER.index)
    learnt = curve["event"] != "mistake"
    axes.step([*curve["at"][learnt], end], [*rungs[learnt], rungs.iloc[-1]], where="post", color=MUTED, linewidth=1.3)
    for event, (fill, marker) in _EVENTS.items():
        these = curve["event"] == event
        # A mistake has no standing: it came before the lesson, and is drawn under the ladder.
        heights = rungs[these] - (event == "mistake")
        axes.plot(curve["at"][these].tolist(), heights, marker, color=fill, markersize=5 if marker == "D" else 7)
    axes.set_title(label(curve["principle"].iloc[0], 62), loc="left", size=9.5)
    axes.set_yticks(range(len(_LADDER)), [rung.replace("_", " ") for rung in _LADDER], size=8)
    axes.set_ylim(-1.6, len(_LADDER) - 0.4)
    axes.grid(axis="y", color=FAINT, linewidth=0.6)


def versions(snapshot: Snapshot, id: str) -> Figure:
    """A memory's versions on both clocks: when each was held to be true, and when the store held that."""
    view = snapshot._view
    family = nx.node_connected_component(view.lineage(*SUCCESSION).to_undirected(), view.find(id).id)
    shown = [memory for memory in view.known.values() if memory.id in family][-_VERSIONS:]
    about = f"{snapshot.identity}. Pick a moment on each axis: the colour there is what recall would answer."
    figure, axes = canvas.start("One belief on two clocks", about, 4.2 + 0.25 * len(shown))
    now, moment = min(view.history.now, view.lens.known_at), datetime.fromisoformat
    last = max(now, *(memory.valid_from for memory in shown))
    edge = moment(last) + max((moment(last) - moment(min(m.valid_from for m in shown))) / 20, timedelta(minutes=1))
    fills = ("#8EC5EC", "#F2B134", "#5FCBA0", "#BFA2E8", "#F4907C", "#C9C2B4", "#4F9BD1", "#C48812")
    for memory, fill in zip(shown, fills, strict=False):
        states = [(at, state) for at, state in memory.timeline() if at <= now]
        for (since, state), until in zip(states, [*(at for at, _ in states[1:]), now], strict=True):
            if state.status in ("active", "suspect", "superseded"):
                window = [moment(memory.valid_from), min(edge, moment(state.valid_until))]
                axes.fill_between(window, moment(since), moment(until), color=fill, alpha=0.9, linewidth=0)
    handles = [axes.plot([], [], **canvas.swatch(fill))[0] for fill in fills[: len(shown)]]
    names = [f"{label(memory.content, 105)}  ({view.state(memory).status})" for memory in shown]
    figure.legend(handles, names, loc="outside lower left", frameon=False, fontsize=9)
    axes.set_xlabel("as_of: when it was true", size=9, color=MUTED)
    axes.set_ylabel("known_at: when the store held it", size=9, color=MUTED)
    for axis in (axes.xaxis, axes.yaxis):
        canvas.dated(axis)
    return figure
