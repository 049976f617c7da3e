"""Corrections, worded as what to do next time."""

from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.lookup import load_one, require_current
from substrate.memory.writing import authorship, commit
from substrate.model import requests
from substrate.model.records import EVERYWHERE, Calibration
from substrate.model.replies import Stored


def calibrate(call: Call, request: requests.Calibrate) -> Stored:
    def compose(draft: Draft) -> Stored:
        calibration = Calibration(
            kind="calibration",
            content=request.principle,
            **request.model_dump(include={"domain", "generalization", "failure_mode", "source"}),
            **authorship(call, draft.now, request.quote),
            project=call.projects.chosen(request.project or EVERYWHERE),
        )
        draft.add(calibration)
        if request.corrects:
            wrong = require_current(draft.graph, load_one(draft.graph, request.corrects))
            succession.require_changeable(wrong)
            calibration.valid_from, calibration.depth = min(draft.now, wrong.valid_from), wrong.depth
            succession.replace(draft, calibration, "corrects", wrong)
        return Stored(id=calibration.id)

    return commit(call, request, Stored, compose)
