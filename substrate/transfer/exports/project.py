"""One project for a team: no ledger, nothing personal, and the same bytes until a memory changes."""

from pathlib import Path
from typing import Any

from substrate.memory.engine import Call
from substrate.model.owning import Exported
from substrate.model.records import CURRENT, STATE_PROPERTIES, SUCCESSION, Record
from substrate.transfer.exports.lines import replacing, write_header, write_line
from substrate.transfer.exports.selection import Selection

_OF_THIS_STORE = {"salt", "event", "recorded_at", "project"} | {n for n in STATE_PROPERTIES if n.startswith("state_")}


def export_project(call: Call, selection: Selection, project: str, path: Path) -> Exported:
    chosen, current = call.projects.existing(project), selection.current()
    # A key that is a path would give away where the folder lies.
    key = next((key for key in call.projects.keys(chosen) if not key.startswith(("path:", "name:"))), None)
    successors = {link.target: link.source for link in selection.links if link.relation in SUCCESSION}
    with replacing(path) as file:
        write_header(file, scope="project", project={"name": call.projects.name(chosen), "key": key})
        for memory in current.memories:
            write_line(file, "node", {"labels": sorted(memory.labels), "properties": _shared(memory)})
        for link in current.links:
            write_line(file, "link", _shared(link))
        # What is retired is named, so that others retire it too, and its words stay here.
        for memory in (memory for memory in selection.memories if memory.status not in CURRENT):
            latest = memory.id
            while latest in successors:
                latest = successors[latest]
            by = {"by": latest} if latest != memory.id else {}
            write_line(
                file, "retired", {"id": memory.id, "status": memory.status, "valid_until": memory.valid_until} | by
            )
    return Exported(path=str(path), memories=len(current.memories), links=len(current.links))


def _shared(record: Record) -> dict[str, Any]:
    return record.model_dump(exclude_none=True, exclude=_OF_THIS_STORE)
