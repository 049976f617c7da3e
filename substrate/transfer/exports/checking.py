"""Verifies an identity's export with no database and no key."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from substrate.ledger import verify as checks
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.records import LINK, Link, Memory, Record, record_from
from substrate.model.replies import Problem, Verified
from substrate.transfer.exports.lines import Line, blaming, read_header, read_lines

_PROBLEMS = 20
_TIMES = {"at", "valid_from", "valid_until", "recorded_at"}
_OF_AN_EVENT = {"format": int, "seq": int} | dict.fromkeys(
    ["previous", "at", "operation", "key", "session", "entries", "hash", "signature"], str
)


def verify_file(path: Path) -> Verified:
    if read_header(path).get("scope") != "identity":
        raise SubstrateError("NO_LEDGER", f"{path} is a project's export, which has no ledger; give an identity's")
    replay = checks.Replay()
    try:
        replay = checks.replay(map(_event, read_lines(path, "event")), None)
        problems = [replay.problem] if replay.problem else _cut_short(path, replay)
        problems = problems or list(islice(checks.compare(replay.promises, _records(path)), _PROBLEMS))
    except SubstrateError as error:
        problems = [Problem(message=error.message.partition(". Nothing was changed")[0])]
    return Verified(
        ok=not problems,
        events=replay.head.seq,
        records=len(replay.promises),
        head=replay.head.hash or None,
        operator=replay.operator or None,
        problems=problems,
    )


def parts_of(line: Line) -> tuple[list[str], dict[str, Any]]:
    return ([LINK], line.value) if line.sort == "link" else (line.value["labels"], line.value["properties"])


def record_of(line: Line) -> Record:
    """A signature shows who wrote a file, not that what it holds is fit to store."""
    with blaming(line.number):
        labels, properties = parts_of(line)
        record = record_from(labels, properties)
        record.timeline()
        fields = record.properties()
        if odd := [name for name, value in properties.items() if fields.get(name) != value]:
            raise ValueError(f"{odd[0]} does not belong there")
        if odd := [name for name in _TIMES & properties.keys() if clock.parse(fields[name]) != fields[name]]:
            raise ValueError(f"{odd[0]} is not written as 2026-03-04T09:30:00.000000Z")
        if not (record.id.isascii() and record.id.isalnum() and len(record.id) <= 64):
            raise ValueError("its id is not one of ours")
        record.model_dump_json()
    return record


def _event(line: Line) -> dict[str, Any]:
    with blaming(line.number):
        if {name: type(value) for name, value in line.value.items()} != _OF_AN_EVENT:
            raise ValueError("it does not have the fields of an event")
        clock.parse(line.value["at"])
    return dict(line.value)


def _records(path: Path) -> Iterator[tuple[list[str], checks.Properties]]:
    memories = set()
    for line in read_lines(path, "node", "link", "use"):
        if line.sort == "use":
            with blaming(line.number):
                if {name: type(value) for name, value in line.value.items()} != {"id": str, "count": int, "at": str}:
                    raise ValueError("it is not a count of uses")
            continue
        record = record_of(line)
        if isinstance(record, Memory):
            memories.add(record.id)
        with blaming(line.number):
            if isinstance(record, Link) and not {record.source, record.target} <= memories:
                raise ValueError("a memory that it links is missing")
        yield parts_of(line)


def _cut_short(path: Path, replay: checks.Replay) -> list[Problem]:
    if [line.value for line in read_lines(path, "end")] == [{"head": replay.head.hash}]:
        return []
    return [Problem(message="the file was cut short, or its last events were taken out")]
