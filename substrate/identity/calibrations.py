"""Corrections, worded as what to do next time."""

from substrate import operations
from substrate.engine.call import Call
from substrate.identity import mistakes, tattoos
from substrate.ledger.chain import Draft
from substrate.memory import lineage
from substrate.memory.lookup import attest, load_one, require_current
from substrate.model import ladder, requests
from substrate.model.errors import SubstrateError
from substrate.model.records import EVERYWHERE, Calibration, Mistake, Tattoo
from substrate.model.replies import EvidenceTaken, Stored


@operations.CALIBRATE.handler
def calibrate(call: Call, request: requests.Calibrate) -> Stored:
    pattern = mistakes.pattern_corrected_by(call, call.scope(request.project), request.principle)

    def compose(draft: Draft) -> Stored:
        calibration = Calibration(
            kind="calibration",
            content=request.principle,
            **request.model_dump(include={"domain", "generalization", "failure_mode", "source"}),
            **draft.authorship(request.quote),
            project=call.projects.chosen(request.project or EVERYWHERE),
            pattern_id=pattern,
        )
        draft.add(calibration)
        if request.corrects:
            wrong = require_current(draft.graph, load_one(draft.graph, request.corrects))
            lineage.require_changeable(wrong)
            calibration.valid_from, calibration.depth = min(draft.now, wrong.valid_from), wrong.depth
            calibration.pattern_id = getattr(wrong, "pattern_id", None) or pattern
            if isinstance(wrong, Mistake):
                # A mistake did happen, so correcting it does not make it untrue.
                draft.link(calibration, "derived_from", wrong)
            else:
                lineage.retire(draft, calibration, "corrects", wrong)
        return Stored(id=calibration.id)

    return call.writer.commit(request, Stored, compose)


@operations.EVIDENCE.handler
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
        return EvidenceTaken(id=subject.id, standing=ladder.standing(subject, pieces, call.gap))

    return call.writer.commit(request, EvidenceTaken, compose)
