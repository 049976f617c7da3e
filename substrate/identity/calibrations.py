"""Corrections, worded as what to do next time."""

from substrate.identity import patterns, tattoos
from substrate.ledger.draft import Draft
from substrate.memory import succession
from substrate.memory.engine import Call
from substrate.memory.evidence import attest
from substrate.memory.lookup import load_one, require_current
from substrate.memory.writing import authorship, commit
from substrate.model import ladder, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE, Calibration, Mistake, Tattoo
from substrate.model.replies import EvidenceTaken, Stored


def calibrate(call: Call, request: requests.Calibrate) -> Stored:
    pattern = patterns.pattern_corrected_by(call, call.scope(request.project), request.principle)

    def compose(draft: Draft) -> Stored:
        calibration = Calibration(
            kind="calibration",
            content=request.principle,
            **request.model_dump(include={"domain", "generalization", "failure_mode", "source"}),
            **authorship(call, draft.now, request.quote),
            project=call.projects.chosen(request.project or EVERYWHERE),
            pattern_id=pattern,
        )
        draft.add(calibration)
        if request.corrects:
            wrong = require_current(draft.graph, load_one(draft.graph, request.corrects))
            succession.require_changeable(wrong)
            calibration.valid_from, calibration.depth = min(draft.now, wrong.valid_from), wrong.depth
            calibration.pattern_id = getattr(wrong, "pattern_id", None) or pattern
            if isinstance(wrong, Mistake):
                # A mistake did happen, so correcting it does not make it untrue.
                draft.link(calibration, "derived_from", wrong)
            else:
                succession.replace(draft, calibration, "corrects", wrong)
        return Stored(id=calibration.id)

    return commit(call, request, Stored, compose)


def evidence(call: Call, request: requests.Evidence) -> EvidenceTaken:
    def compose(draft: Draft) -> EvidenceTaken:
        subject = load_one(draft.graph, request.id)
        shown = request.outcome == "held" and not request.prompted
        if isinstance(subject, Tattoo) and subject.status == "candidate" and shown:
            return EvidenceTaken(**tattoos.back(call, draft, subject, request.detail).model_dump())
        if not isinstance(subject, Calibration):
            raise SubstrateError("INVALID_ARGUMENT", f"id names a {subject.kind}; evidence is for calibrations")
        require_current(draft.graph, subject)
        pieces = attest(call, draft, subject, **request.model_dump(exclude={"id"}))
        return EvidenceTaken(
            id=subject.id, standing=ladder.standing(subject, pieces, call.engine.settings.evidence_gap)
        )

    return commit(call, request, EvidenceTaken, compose)
