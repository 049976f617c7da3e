"""The one table of what can be asked.

Functions are named, not imported: `substrate mcp` and the command line read this table, and must not pay for
loading the driver and NumPy. A test holds each function's signature to its row.
"""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from substrate.model import access, curating, imports, owning, replies, requests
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
    "revise": Operation("identity.changes:revise", requests.Revise, replies.Revised, "write", tool=True),
    "link": Operation("memory.link:link", requests.Link, replies.Stored, "write", tool=True),
    "forget": Operation("identity.changes:forget", requests.Forget, replies.Changed, "write", tool=True),
    "calibrate": Operation("identity.calibrations:calibrate", requests.Calibrate, replies.Stored, "write", tool=True),
    "tattoo": Operation("identity.tattoos:tattoo", requests.Tattoo, replies.Changed, "write", tool=True),
    "mistake": Operation("identity.mistakes:mistake", requests.Mistake, replies.MistakeCounted, "write", tool=True),
    "evidence": Operation(
        "identity.calibrations:evidence", requests.Evidence, replies.EvidenceTaken, "write", tool=True
    ),
    "reflect": Operation("memory.reflect:reflect", requests.Reflect, replies.Reflected, "write", tool=True),
    "consolidate": Operation(
        "memory.consolidate:consolidate", requests.Consolidate, replies.Consolidated, "write", tool=True
    ),
    "checkpoint": Operation(
        "continuity.checkpoints:checkpoint", requests.Checkpoint, replies.Stored, "write", tool=True
    ),
    "inbox": Operation("continuity.inbox:inbox", requests.Inbox, replies.Inbox, "write", tool=True),
    "review": Operation("identity.agenda:review", requests.Review, replies.Reviewed, "write", tool=True),
    "lane": Operation("briefing.lanes:lane", requests.Lane, replies.Briefing, "read"),
    "cement": Operation("identity.tattoos:cement", requests.Cement, replies.Changed, "operator"),
    "waiting": Operation("identity.approvals:waiting", requests.Nothing, replies.Waiting, "read"),
    "decide": Operation("identity.approvals:decide", requests.Decide, replies.Changed, "operator"),
    "diff": Operation("identity.reports:diff", requests.Diff, replies.Diff, "read"),
    "learning": Operation("identity.reports:learning", requests.Nothing, replies.Learning, "read"),
    "rules": Operation("identity.rulebook:list_rules", requests.Nothing, replies.Rules, "read"),
    "add_rule": Operation("identity.rulebook:add_rule", requests.AddRule, replies.Stored, "operator"),
    "retire_rule": Operation("identity.rulebook:retire_rule", requests.RetireRule, replies.Changed, "operator"),
    "reseal_rules": Operation("identity.rulebook:reseal_rules", requests.Nothing, replies.Rules, "operator"),
    "set_passphrase": Operation("identity.rulebook:set_passphrase", requests.SetPassphrase, Reply, "operator"),
    "send": Operation("continuity.inbox:send", requests.Send, replies.Sent, "write"),
    "projects": Operation("continuity.projects:list_projects", requests.Nothing, replies.ProjectList, "read"),
    "rename_project": Operation(
        "continuity.projects:rename_project", requests.RenameProject, replies.Stored, "operator"
    ),
    "merge_projects": Operation(
        "continuity.projects:merge_projects", requests.MergeProjects, replies.Stored, "operator"
    ),
    "session_started": Operation("briefing.arrival:session_started", requests.SessionStarted, replies.Context, "write"),
    "prompted": Operation("briefing.prompts:prompted", requests.Prompted, replies.Context, "write"),
    "tool_used": Operation("continuity.sessions:tool_used", requests.ToolUsed, Reply, "write"),
    "turn_ended": Operation("continuity.turns:turn_ended", requests.TurnEnded, replies.Context, "write"),
    "before_compaction": Operation("continuity.handoffs:before_compaction", requests.HookEvent, Reply, "write"),
    "session_ended": Operation("continuity.handoffs:session_ended", requests.HookEvent, Reply, "write"),
    "create_token": Operation("access.tokens:create_token", access.CreateToken, access.CreatedToken, "operator"),
    "tokens": Operation("access.tokens:list_tokens", requests.Nothing, access.Tokens, "operator"),
    "revoke_token": Operation("access.tokens:revoke_token", access.RevokeToken, access.Revoked, "operator"),
    "explain": Operation("memory.recall:explain", requests.Explain, replies.Recalled, "read"),
    "unforget": Operation("memory.forget:unforget", requests.Unforget, replies.Changed, "operator"),
    "set_tattoo": Operation("identity.tattoos:set_tattoo", requests.SetTattoo, replies.Changed, "operator"),
    "tattoos": Operation("identity.tattoos:list_tattoos", requests.Nothing, replies.Tattoos, "read"),
    "import": Operation("transfer.storing:import_batch", imports.ImportBatch, imports.Imported, "write"),
    "curate": Operation("curator.curate:curate", curating.Curate, curating.RunReport, "write"),
    "runs": Operation("curator.history:runs", curating.Runs, curating.RunReports, "read"),
    "undo_run": Operation("curator.history:undo_run", curating.UndoRun, curating.RunReport, "operator"),
    "why": Operation("memory.provenance:why", curating.Why, curating.Provenance, "read"),
    "export": Operation("transfer.exports.operations:export", owning.Export, owning.Exported, "operator"),
    "import_export": Operation(
        "transfer.exports.operations:import_export", owning.ImportExport, imports.Imported, "operator"
    ),
    "backup": Operation("transfer.backups.taking:backup", owning.Backup, owning.BackedUp, "operator"),
    "restore": Operation("transfer.backups.restoring:restore", owning.Restore, owning.Restored, "operator"),
    "erase": Operation("transfer.erasure:erase", owning.Erase, owning.Erased, "operator"),
    "accept": Operation("memory.accept:accept", requests.Nothing, replies.Verified, "operator"),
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
