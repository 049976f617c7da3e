"""The one table of what can be asked.

Functions are named, not imported: `substrate mcp` and the command line read this table, and must not pay for
loading the driver and NumPy. A test holds each function's signature to its row.
"""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from substrate.model import replies, requests
from substrate.model.errors import SubstrateError
from substrate.model.fields import Request
from substrate.model.replies import Reply

if TYPE_CHECKING:
    from substrate.memory.engine import Call


@dataclass(frozen=True)
class Operation:
    function: str
    request: type[Request]
    reply: type[Reply]
    access: Literal["read", "write", "operator"]
    tool: bool = False

    def resolve(self) -> Any:
        return pkgutil.resolve_name(f"substrate.{self.function}")


OPERATIONS = {
    "briefing": Operation("briefing.brief:briefing", requests.Briefing, replies.Briefing, "read", tool=True),
    "recall": Operation("memory.recall:recall", requests.Recall, replies.Recalled, "read", tool=True),
    "read": Operation("memory.read:read", requests.Read, replies.MemoryView, "read", tool=True),
    "remember": Operation("memory.remember:remember", requests.Remember, replies.Remembered, "write", tool=True),
    "revise": Operation("memory.revise:revise", requests.Revise, replies.Revised, "write", tool=True),
    "link": Operation("memory.link:link", requests.Link, replies.Stored, "write", tool=True),
    "forget": Operation("memory.forget:forget", requests.Forget, replies.Changed, "write", tool=True),
    "calibrate": Operation("identity.calibrations:calibrate", requests.Calibrate, replies.Stored, "write", tool=True),
    "reflect": Operation("memory.reflect:reflect", requests.Reflect, replies.Reflected, "write", tool=True),
    "consolidate": Operation(
        "memory.consolidate:consolidate", requests.Consolidate, replies.Consolidated, "write", tool=True
    ),
    "checkpoint": Operation(
        "continuity.checkpoints:checkpoint", requests.Checkpoint, replies.Stored, "write", tool=True
    ),
    "explain": Operation("memory.recall:explain", requests.Explain, replies.Recalled, "read"),
    "unforget": Operation("memory.forget:unforget", requests.Unforget, replies.Changed, "operator"),
    "set_tattoo": Operation("identity.tattoos:set_tattoo", requests.SetTattoo, replies.Changed, "operator"),
    "tattoos": Operation("identity.tattoos:list_tattoos", requests.Nothing, replies.Tattoos, "read"),
    "import_messages": Operation(
        "transfer.messages:import_messages", requests.ImportMessages, replies.Imported, "write"
    ),
    "reindex": Operation("memory.reindex:reindex", requests.Reindex, replies.Reindexed, "write"),
    "log": Operation("memory.audit:log", requests.Log, replies.Log, "read"),
    "verify": Operation("memory.audit:verify", requests.Nothing, replies.Verified, "read"),
}


def perform(call: "Call", arguments: object) -> Reply:
    operation = OPERATIONS.get(call.operation)
    if operation is None:
        raise SubstrateError("UNKNOWN_OPERATION", f"there is no operation {call.operation!r}")
    if operation.access == "operator" and not call.caller.operator:
        raise SubstrateError("OPERATOR_ONLY", f"only the operator may {call.operation}; use the command line")
    reply: Reply = operation.resolve()(call, operation.request.read(arguments))
    return reply
