"""The operator signs for edits that were made by hand. The ledger keeps that it happened, and to what."""

from typing import Any

from pydantic import ValidationError

from substrate.ledger import verify as checks
from substrate.ledger.canonical import record_digest
from substrate.ledger.draft import Draft
from substrate.memory import audit
from substrate.memory.engine import Call
from substrate.memory.link import extend_lineage
from substrate.memory.lookup import load
from substrate.memory.reindex import rebuild_chunks
from substrate.memory.writing import commit, writer
from substrate.model import requests
from substrate.model.errors import SubstrateError
from substrate.model.records import LINK, SUCCESSION, Link, Record, record_from, state_properties
from substrate.model.replies import Problem, Reply, Verified
from substrate.rules.enforce import require_allowed


def accept(call: Call, request: requests.Nothing) -> Verified:
    problems: list[Problem] = []

    def compose(draft: Draft) -> Reply:
        replay, broken = audit.replayed(call, draft.graph)
        if broken:
            raise SubstrateError(
                "LEDGER_BROKEN",
                f"{broken[0].message}. Only edits of the graph can be accepted; restore a backup into a new home",
            )
        records = list(audit.records(draft.graph))
        problems[:] = checks.compare(replay.promises, records)
        doubted = {problem.id for problem in problems}
        for labels, properties in (record for record in records if str(record[1].get("id")) in doubted):
            if LINK in labels and properties.get("id") not in replay.promises:
                _redraw(draft, properties)
            else:
                _sign_for(draft, labels, dict(properties))
        gone = doubted - {str(properties.get("id")) for _, properties in records}
        draft.attested += [{"erase": identifier} for identifier in sorted(filter(None, gone))]
        draft.reseal = bool(problems)
        require_allowed(draft, writer(call))
        return Reply()

    commit(call, request, Reply, compose, repeatable=True)
    rebuild_chunks(call)
    call.graph.write("void_copies")
    call.engine.stale_briefings.drop(call.caller)
    return audit.verify(call, request).model_copy(update={"accepted": problems})


def _sign_for(draft: Draft, labels: list[str], properties: dict[str, Any]) -> None:
    record = _read(labels, properties)
    timeline = record.timeline()
    if timeline[-1][1] != record.state:
        timeline.append((draft.now, record.state))
    change = {
        "id": record.id,
        "label": labels[0],
        "source": properties.get("source"),
        "state": state_properties(timeline),
    }
    draft.graph.rows("change_links" if isinstance(record, Link) else "change_records", changes=[change])
    kind = (record.labels or (LINK,))[-1]
    draft.attested.append(
        {"accept": record.id, "type": kind, "digest": record_digest(labels, properties), "timeline": timeline}
    )


def _read(labels: list[str], properties: dict[str, Any]) -> Record:
    try:
        record = record_from(labels, properties)
        record.timeline()
        if missing := record.properties().keys() - properties.keys():
            raise ValueError(f"it has no {min(missing)}")
        if odd := [name for name, value in record.properties().items() if value != properties[name]]:
            raise ValueError(f"{odd[0]} is of the wrong type")
        if odd := sorted(properties.keys() - type(record).model_fields.keys() - {"identity"}):
            raise ValueError(f"{odd[0]} is not a property of its kind")
    except (ValueError, TypeError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{first['loc'][0]}: {first['msg']}" if first else error
        raise _unfit(
            f"{':'.join(labels)} {properties.get('id', 'with no id')} cannot stand as it is ({cause})"
        ) from None
    return record


def _redraw(draft: Draft, properties: checks.Properties) -> None:
    """A link that was drawn by hand lacks what a link must have, so a proper one takes its place."""
    relation, source, target = (properties.get(name) for name in ("relation", "source", "target"))
    if relation in SUCCESSION or not (source and target) or source == target:
        raise _unfit(f"the link {source} {relation} {target} cannot be made by hand")
    newer, older = load(draft.graph, [source, target])
    draft.graph.rows("drop_link", id=properties.get("id"), source=source, target=target, relation=relation)
    if relation == "derived_from":
        extend_lineage(draft, newer, "derived_from", older)
    known = relation in ("derived_from", "contradicts", "relates_to")
    label = properties.get("label") if known else relation
    fields = {"relation": relation if known else "relates_to", "label": label and str(label), "valid_from": draft.now}
    draft.add(Link.model_validate(fields | {"source": source, "target": target}))


def _unfit(cause: str) -> SubstrateError:
    return SubstrateError("NOT_ACCEPTABLE", f"{cause}; mend or delete it in Neo4j, and accept again")
