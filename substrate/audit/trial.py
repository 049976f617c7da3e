"""Trying a new check on this repository's newest transcripts, before it is stored. Only counts reach the service."""

import os
import time
from collections import Counter
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE
from substrate.model.requests import Calibrate, Checking, Remember, Revise, Trial
from substrate.triggers.checks import FIELDS, Check

if TYPE_CHECKING:
    from substrate.audit.events import Event, Transcript

Json = dict[str, Any]
Send = Callable[[str, Json, Json], Json]

_REQUESTS: dict[str, type[Checking]] = {"calibrate": Calibrate, "remember": Remember, "revise": Revise}
_SECONDS_TO_READ, _SECONDS_TO_JUDGE = 1.0, 1.0
_ENOUGH_CALLS = 2000


def trying_new_checks(send: Send) -> Send:
    """`send` is given an operation, its arguments and the caller."""

    def tried(operation: str, arguments: Json, caller: Json) -> Json:
        is_for_here = arguments.get("project") in (None, EVERYWHERE, caller.get("project_name"))
        checks = _new_checks(send, operation, arguments, caller) if is_for_here and caller.get("checkout") else []
        trial = try_on_the_past(checks, caller["checkout"]) if checks else None
        if not trial:
            return send(operation, arguments, caller)
        return send(operation, arguments, caller | {"trial": trial.model_dump()}) | {"tried": trial.in_words()}

    return tried


def _new_checks(send: Send, operation: str, arguments: Json, caller: Json) -> list[Check]:
    if operation not in _REQUESTS or not any(arguments.get(name) for name in (*FIELDS, "checks")):
        return []
    try:
        request, present = _REQUESTS[operation].read(arguments), list[Check]()
        if isinstance(request, Revise) and not request.when and not request.checks:
            # Its fields change a check that the order already has.
            orders = send("triggers", {}, caller)["orders"]
            present = [
                Check.of(check) for each in orders if each["id"].startswith(request.id) for check in each["checks"]
            ]
        return [check for check in request.checks_after(present) if check.when]
    except SubstrateError:
        # The write itself will say what is wrong.
        return []


def try_on_the_past(checks: list[Check], checkout: str) -> Trial | None:
    """Nothing if no call of this repository is found in time."""
    from substrate.audit.checkouts import CheckoutsOnDisk
    from substrate.audit.finding import newest_files, transcripts_among
    from substrate.audit.past import Rule, judge_the_past
    from substrate.audit.read.transcripts import in_order, read_events

    # As for the hooks' deadlines: what a test finds must not depend on a busy machine.
    patience = float(os.environ.get("_SUBSTRATE_HOOK_PATIENCE", 1))
    checkouts, calls = CheckoutsOnDisk(checkout), 0
    newest: dict[Transcript, list[Event]] = {}
    deadline = time.monotonic() + _SECONDS_TO_READ * patience
    files = takewhile(lambda _: time.monotonic() < deadline, newest_files())
    for transcript in transcripts_among(files, checkouts, lambda *_: None):
        newest[transcript] = read_events(transcript, lambda *_: None, deadline)
        calls += sum(event.kind == "call" for event in newest[transcript])
        if calls >= _ENOUGH_CALLS:
            break
    checkouts.add_sessions(newest)
    deadline += _SECONDS_TO_JUDGE * patience
    judged, breaches = Counter[str](), Counter[str]()
    for each in judge_the_past([Rule("", checks)], in_order(list(newest), newest.pop), checkouts):
        judged[each.event.kind] += 1
        breaches[each.event.kind] += any(verdict.breach for verdict in each.verdicts)
        if time.monotonic() > deadline:
            break
    return (
        Trial(calls=judged["call"], paused=breaches["call"], sent_back=breaches["finish"]) if judged["call"] else None
    )
