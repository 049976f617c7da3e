"""Whether derived triggers pause the right calls: python -m benchmarks.triggers SET.json [SET.json ...]

A set has `orders` (id, repo, heading, text, acts, and the calls that each bears on) and `ordinary` calls (repo,
tool_name, tool_input, acts, and in `bears` the ids of that repository's orders which bear on it). Calls run in /repo.
"""

import argparse
import random
from pathlib import Path

from pydantic import BaseModel

from benchmarks.harness import table
from substrate.home.settings import DEFAULT_EMBEDDER
from substrate.language.derived_triggers import derive
from substrate.language.embedder import Embedder
from substrate.triggers.calls import read_call
from substrate.triggers.matching import compile_orders, matches

_OTHERS, _SHOWN, _ROOT = 150, 5, "/repo"


class Call(BaseModel):
    tool_name: str
    tool_input: object
    repo: str = ""
    acts: list[str] = []
    bears: list[str] = []


class Order(BaseModel):
    id: str
    repo: str
    heading: str | None = None
    text: str
    acts: list[str]
    calls: list[Call]
    triggers: tuple[list[str], list[str]] = ([], [])


class LabelledSet(BaseModel):
    orders: list[Order]
    ordinary: list[Call]


class Loaded:
    def __init__(self, orders: list[Order]) -> None:
        self.orders = orders
        self.compiled = compile_orders([order.triggers for order in orders])

    def pausing(self, call: Call) -> list[Order]:
        found = matches(self.compiled, read_call(call.tool_name, call.tool_input, _ROOT, _ROOT))
        return [self.orders[index] for index, is_followed in found if not is_followed]


def among_others(own: list[Order], everything: list[Order], seed: str) -> Loaded:
    """In a random order, so that no tie is broken in favour of those under test."""
    draw = random.Random(seed)
    others = [order for order in everything if order not in own]
    orders = own + draw.sample(others, min(_OTHERS, len(others)))
    draw.shuffle(orders)
    return Loaded(orders)


def share(count: int, total: int) -> str:
    return f"{count / max(1, total):.1%} ({count} of {total})"


def reached(labelled: LabelledSet) -> list[str]:
    naming = [order for order in labelled.orders if order.calls]
    shown = matched = calls_shown = at_home = 0
    for order in naming:
        loaded = among_others([order], labelled.orders, order.id)
        pauses = [loaded.pausing(call) for call in order.calls]
        shown += any(order in pause[:_SHOWN] for pause in pauses)
        matched += any(order in pause for pause in pauses)
        calls_shown += sum(order in pause[:_SHOWN] for pause in pauses)
        own = Loaded([each for each in labelled.orders if each.repo == order.repo])
        at_home += any(order in own.pausing(call)[:_SHOWN] for call in order.calls)
    calls = sum(len(order.calls) for order in naming)
    return [*(share(count, len(naming)) for count in (matched, shown, at_home)), share(calls_shown, calls)]


def bears(order: Order, call: Call) -> bool:
    return order.id in call.bears or not set(order.acts).isdisjoint(call.acts)


def needless_pauses(labelled: LabelledSet, *, with_others: bool) -> list[str]:
    """Each repository's calls are one session, in which an order that has been shown stays quiet."""
    every_call = in_a_session = 0
    for repo in dict.fromkeys(call.repo for call in labelled.ordinary):
        own = [order for order in labelled.orders if order.repo == repo]
        loaded = among_others(own, labelled.orders, repo) if with_others else Loaded(own)
        quiet: set[str] = set()
        for call in (call for call in labelled.ordinary if call.repo == repo):
            pausing = loaded.pausing(call)
            fresh = [order for order in pausing if order.id not in quiet][:_SHOWN]
            quiet.update(order.id for order in fresh)
            every_call += bool(pausing) and not any(bears(order, call) for order in pausing)
            in_a_session += bool(fresh) and not any(bears(order, call) for order in fresh)
    return [share(count, len(labelled.ordinary)) for count in (every_call, in_a_session)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    embedder = Embedder(DEFAULT_EMBEDDER)
    paths = parser.parse_args().paths
    embedder.load()
    if not embedder.ready:
        raise SystemExit(f"the embedder did not load: {embedder.detail}")
    found, needless = [], []
    for path in paths:
        labelled = LabelledSet.model_validate_json(path.read_bytes())
        texts = [(order.text, order.heading) for order in labelled.orders]
        for way, embed in [("words and meaning", embedder.documents), ("words alone", lambda texts: None)]:
            for order, triggers in zip(labelled.orders, derive(texts, embed), strict=True):
                order.triggers = triggers
            actless = [bool(order.triggers[0]) for order in labelled.orders if not order.calls]
            found.append([path.stem, way, *reached(labelled), share(sum(actless), len(actless))])
            own, mixed = (needless_pauses(labelled, with_others=each) for each in (False, True))
            needless.append([path.stem, way, *own, *mixed])
    among = f"among {_OTHERS} others"
    reach = ["orders that pause a call of theirs", f"and are shown, {among}", "and are shown, among their repository's"]
    table(["set", "by", *reach, f"calls that show their order, {among}", "orders with no act given a trigger"], found)
    pauses = ["needless pauses, own orders", "in a session", f"needless pauses, {among}", "in a session"]
    table(["set", "by", *pauses], needless)


if __name__ == "__main__":
    main()
