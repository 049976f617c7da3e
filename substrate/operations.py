"""The one table of what can be asked.

Thin clients read it too, and must not pay for loading the driver and NumPy. So it imports no function: each marks
itself as the `handler` of its row, once the service has loaded it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from substrate.model import (
    access,
    briefing_lines,
    citations,
    debriefs,
    hints,
    hook_events,
    imports,
    lessons,
    replies,
    report,
    requests,
    subjects,
    sync,
    team,
    tidying,
)
from substrate.model.errors import SubstrateError
from substrate.model.fields import Request
from substrate.model.replies import Reply

if TYPE_CHECKING:
    from substrate.engine.call import Call

Asked = TypeVar("Asked", bound=Request)
Answered = TypeVar("Answered", bound=Reply)
OPERATIONS: "dict[str, Operation[Any, Any]]" = {}


@dataclass
class Operation(Generic[Asked, Answered]):
    name: str
    """The ledger stores it, so it never changes."""
    request: type[Asked]
    reply: type[Answered]
    access: Literal["read", "write", "operator"]
    face: Literal["tool", "prompt", "hook"] | None = None
    """How an agent's client reaches it, also with a token. With none, it is for Python and the command line."""
    ruled: bool = False
    """Whether the operator's rules can name it."""
    charged: bool = True
    """Whether, as a write, it counts against a token's quota."""
    optimistic: bool = False
    """Whether it may start on cached copies, and be run again if they are stale: see `Call.on_cached_versions`."""
    needs_tool_events: bool = True
    """Whether it waits until the tool events that hooks have spooled are stored."""
    function: "Callable[[Call, Asked], Answered] | None" = field(default=None, init=False)

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self

    def handler(self, function: "Callable[[Call, Asked], Answered]") -> "Callable[[Call, Asked], Answered]":
        self.function = function
        return function


BRIEFING = Operation(
    "briefing", requests.Briefing, replies.Briefing, "read", "tool", optimistic=True, needs_tool_events=False
)
RECALL = Operation(
    "recall", requests.Recall, replies.Recalled, "read", "tool", optimistic=True, needs_tool_events=False
)
READ = Operation("read", requests.Read, replies.MemoryView, "read", "tool")
REMEMBER = Operation("remember", requests.Remember, replies.Remembered, "write", "tool", ruled=True, optimistic=True)
REVISE = Operation("revise", requests.Revise, replies.Revised, "write", "tool", ruled=True)
LINK = Operation("link", requests.Link, replies.Stored, "write", "tool", ruled=True)
FORGET = Operation("forget", requests.Forget, replies.Changed, "write", "tool", ruled=True, charged=False)
CALIBRATE = Operation("calibrate", requests.Calibrate, replies.Calibrated, "write", "tool", ruled=True)
TATTOO = Operation("tattoo", requests.Tattoo, replies.Changed, "write", "tool", ruled=True)
MISTAKE = Operation("mistake", requests.Mistake, replies.MistakeCounted, "write", "tool", ruled=True)
EVIDENCE = Operation("evidence", requests.Evidence, replies.EvidenceTaken, "write", "tool", ruled=True)
REFLECT = Operation("reflect", requests.Reflect, replies.Reflected, "write", "tool", ruled=True)
CONSOLIDATE = Operation("consolidate", requests.Consolidate, replies.Consolidated, "write", "tool", ruled=True)
CHECKPOINT = Operation("checkpoint", requests.Checkpoint, replies.Checkpointed, "write", "tool", ruled=True)
INBOX = Operation("inbox", requests.Inbox, replies.Inbox, "write", "tool", charged=False)
REVIEW = Operation("review", requests.Review, replies.Reviewed, "write", "tool", ruled=True)
LANE = Operation("lane", requests.Lane, replies.Briefing, "read", "prompt")
BRIEFING_LINES = Operation("briefing_lines", briefing_lines.AskLines, briefing_lines.BriefingLines, "read")
CEMENT = Operation("cement", requests.Cement, replies.Changed, "operator")
WAITING = Operation("waiting", requests.Nothing, replies.Waiting, "read")
DECIDE = Operation("decide", requests.Decide, replies.Changed, "operator")
DIFF = Operation("diff", requests.Diff, replies.Diff, "read")
LEARNING = Operation("learning", requests.Nothing, replies.Learning, "read")
REPORT = Operation("report", report.AskReport, report.Report, "read", "hook")
CATCHES = Operation("catches", lessons.AskCatches, lessons.Catches, "read")
LESSONS = Operation("lessons", lessons.ListLessons, lessons.Lessons, "read")
UNLEARN = Operation("unlearn", lessons.Unlearn, lessons.Unlearned, "operator")
RULES = Operation("rules", requests.Nothing, replies.Rules, "read")
ADD_RULE = Operation("add_rule", requests.AddRule, replies.Stored, "operator")
RETIRE_RULE = Operation("retire_rule", requests.RetireRule, replies.Changed, "operator")
RESEAL_RULES = Operation("reseal_rules", requests.Nothing, replies.Rules, "operator")
SET_PASSPHRASE = Operation("set_passphrase", requests.SetPassphrase, Reply, "operator")
SEND = Operation("send", requests.Send, replies.Sent, "write", ruled=True)
PROJECTS = Operation("projects", requests.Nothing, replies.ProjectList, "read")
RENAME_PROJECT = Operation("rename_project", requests.RenameProject, replies.Stored, "operator")
MERGE_PROJECTS = Operation("merge_projects", requests.MergeProjects, replies.Stored, "operator")
SESSION_STARTED = Operation(
    "session_started", hook_events.SessionStarted, replies.Context, "write", "hook", charged=False
)
PROMPTED = Operation("prompted", hook_events.Prompted, hints.Hinted, "write", "hook")
TOOL_USED = Operation("tool_used", hook_events.ToolUsed, Reply, "write", "hook")
CURE_FOR = Operation("cure_for", hook_events.CureFor, replies.Context, "read", "hook")
COMMAND_FAILED = Operation("command_failed", hook_events.CommandFailed, Reply, "write", "hook")
COMMAND_WORKED = Operation("command_worked", hook_events.CommandWorked, Reply, "write", "hook")
TURN_ENDED = Operation("turn_ended", hook_events.TurnEnded, replies.Context, "write", "hook")
CAPTURE = Operation("capture", requests.Nothing, Reply, "write")
BEFORE_COMPACTION = Operation("before_compaction", hook_events.HookEvent, Reply, "write", "hook")
SESSION_ENDED = Operation("session_ended", hook_events.HookEvent, Reply, "write", "hook", charged=False)
TRIGGER_OBSERVED = Operation("trigger_observed", hook_events.TriggerObserved, Reply, "write", "hook")
DELIVERED = Operation("delivered", hook_events.Delivered, Reply, "write", "hook", charged=False)
COMPILED_TRIGGERS = Operation("compiled_triggers", requests.Nothing, replies.CompiledTriggers, "read", "hook")
CITATIONS = Operation("citations", citations.CitationsOf, citations.Citations, "read", "hook")
CITED_FILES = Operation("cited_files", requests.Nothing, citations.CitedFiles, "read", "hook")
UNTRACED = Operation("untraced", requests.Nothing, citations.Untraced, "read", "hook")
STORE_TRACES = Operation("store_traces", citations.StoreTraces, Reply, "write", "hook")
NEXT_TASK = Operation("next_task", debriefs.NextTask, debriefs.NextUp, "write", "hook", charged=False)
CHECKS_TO_TRY = Operation("checks_to_try", debriefs.AnswerTask, debriefs.ChecksToTry, "read", "hook")
DEBRIEF = Operation("debrief", debriefs.AnswerTask, debriefs.Debriefed, "write", "hook", ruled=True)
CALL_FAILED = Operation("call_failed", debriefs.CallFailed, Reply, "write", "hook", charged=False)
BOOK_HINTS = Operation("book_hints", hints.BookHints, debriefs.NextUp, "write", "hook", charged=False)
HINTS_CHOSEN = Operation("hints_chosen", hints.HintsChosen, hints.HintsToTell, "write", "hook", charged=False)
QUEUE_PAST = Operation("queue_past", debriefs.QueuePast, debriefs.Queued, "write", "hook")
DEBRIEF_STATUS = Operation("debrief_status", requests.Nothing, debriefs.DebriefStatus, "read", "hook")
TRIGGERS = Operation("triggers", requests.Nothing, replies.Orders, "read")
SET_TRIGGERS = Operation("set_triggers", requests.SetTriggers, replies.Orders, "operator")
TRY_CALL = Operation("try_call", requests.TryCall, replies.Orders, "read")
CREATE_TOKEN = Operation("create_token", access.CreateToken, access.CreatedToken, "operator")
TOKENS = Operation("tokens", requests.Nothing, access.Tokens, "operator")
REVOKE_TOKEN = Operation("revoke_token", access.RevokeToken, access.Revoked, "operator")
EXPLAIN = Operation("explain", requests.Explain, replies.Recalled, "read")
SUBJECTS = Operation("subjects", subjects.ListSubjects, subjects.Subjects, "read")
JOIN_SUBJECTS = Operation("join_subjects", subjects.TwoNames, replies.Stored, "operator")
PART_SUBJECTS = Operation("part_subjects", subjects.TwoNames, replies.Stored, "operator")
UNFORGET = Operation("unforget", requests.Unforget, replies.Changed, "operator")
LIST_MEMORIES = Operation("list_memories", tidying.ListMemories, tidying.Listing, "read")
SESSIONS = Operation("sessions", tidying.ListSessions, tidying.Sessions, "read")
OVERVIEW = Operation("overview", tidying.AskOverview, tidying.Overview, "read")
STAKES = Operation("stakes", tidying.AskStakes, tidying.Stakes, "read")
TIDY = Operation("tidy", tidying.Tidy, tidying.Tidied, "operator")
CHANGES = Operation("changes", tidying.ListChanges, tidying.PastChanges, "operator")
UNDO = Operation("undo", tidying.Undo, tidying.Undone, "operator")
SET_TATTOO = Operation("set_tattoo", requests.SetTattoo, replies.Changed, "operator")
TATTOOS = Operation("tattoos", requests.Nothing, replies.Tattoos, "read")
IMPORT = Operation("import", imports.ImportBatch, imports.Imported, "write", ruled=True)
SHARE = Operation("share", team.Share, team.SharedFiles, "operator")
UNSHARE = Operation("unshare", team.Unshare, team.SharedFiles, "operator")
SHARING = Operation("sharing", requests.Nothing, team.Sharing, "operator")
FOLLOW_TEAM = Operation("follow_team", requests.Nothing, replies.Context, "write")
CURATE = Operation("curate", requests.Curate, replies.RunReport, "write")
RUNS = Operation("runs", requests.Runs, replies.RunReports, "read")
UNDO_RUN = Operation("undo_run", requests.UndoRun, replies.RunReport, "operator")
WHY = Operation("why", requests.Why, replies.Provenance, "read")
EXPORT = Operation("export", requests.Export, replies.Exported, "operator")
IMPORT_EXPORT = Operation("import_export", requests.ImportExport, imports.Imported, "operator")
BACKUP = Operation("backup", requests.Backup, replies.BackedUp, "operator")
RESTORE = Operation("restore", requests.Restore, replies.Restored, "operator")
SET_SYNC = Operation("set_sync", sync.SetSync, sync.Synced, "operator")
SYNC_NOW = Operation("sync_now", sync.SyncNow, sync.Synced, "operator")
SHUT_OUT = Operation("shut_out", sync.ShutOut, sync.Synced, "operator")
SYNC_OFF = Operation("sync_off", requests.Nothing, sync.SyncStatus, "operator")
SYNC_STATUS = Operation("sync_status", requests.Nothing, sync.SyncStatus, "read")
ERASE = Operation("erase", requests.Erase, replies.Erased, "operator")
ACCEPT = Operation("accept", requests.Nothing, replies.Verified, "operator")
REINDEX = Operation("reindex", requests.Reindex, replies.Reindexed, "write")
LOG = Operation("log", requests.Log, replies.Log, "read")
VERIFY = Operation("verify", requests.Nothing, replies.Verified, "read")


def perform(call: "Call", arguments: object) -> Reply:
    operation = OPERATIONS.get(call.operation)
    if operation is None or operation.function is None:
        raise SubstrateError("UNKNOWN_OPERATION", f"there is no operation {call.operation!r}")
    if operation.access == "operator" and not call.caller.operator:
        raise SubstrateError("OPERATOR_ONLY", f"only the operator may {call.operation}; use the command line")
    handler, request = operation.function, operation.request.read(arguments)
    work: Callable[[], Reply] = partial(handler, call, request)
    if operation.optimistic:
        work = partial(call.on_cached_versions, lambda each: handler(each, request))
    # The one gives a new secret on purpose. The other's reply is a file, whose lines are hidden as it is made.
    if operation in (CREATE_TOKEN, COMPILED_TRIGGERS):
        return work()
    return call.engine.old_secrets.of(call.graph).answer(work)
