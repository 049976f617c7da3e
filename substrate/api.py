"""The Python API."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from substrate.home.folder import Home
from substrate.home.workplace import describe_caller
from substrate.model import access, imports, replies
from substrate.model.errors import SubstrateError
from substrate.operations import OPERATIONS
from substrate.transport.client import Client

R = TypeVar("R", bound=replies.Reply)


def _whole(path: str | os.PathLike[str]) -> str:
    return str(Path(path).expanduser().resolve())


class Substrate:
    """One session of one agent, or of the operator. The first call starts the service if it is down.

    Each method takes the arguments of the MCP tool of its name, and raises `SubstrateError` when it is refused.
    """

    def __init__(
        self,
        *,
        home: str | os.PathLike[str] | None = None,
        identity: str | None = None,
        project: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        operator: bool = False,
        passphrase: str | Callable[[], str | None] | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self._report = progress or (lambda _: None)
        self._project = project
        self._home = Home(home)
        self._client = Client(self._home, report=progress)
        self._caller = describe_caller(identity=identity, project=project, agent=agent, session=session, home=home)
        self._caller |= {"operator": operator, "passphrase": None if callable(passphrase) else passphrase}
        self._ask_passphrase = passphrase if callable(passphrase) else None

    def briefing(self, task: str | None = None, **options: Any) -> str:
        return self._typed(replies.Briefing, "briefing", options, task=task).markdown

    def recall(self, query: str | None = None, **options: Any) -> replies.Recalled:
        return self._typed(replies.Recalled, "recall", options, query=query)

    def explain(self, query: str, **options: Any) -> replies.Recalled:
        """`recall`, with the `parts` of each score."""
        return self._typed(replies.Recalled, "explain", options, query=query)

    def read(self, id: str, **options: Any) -> replies.MemoryView:
        return self._typed(replies.MemoryView, "read", options, id=id)

    def remember(self, content: str, **options: Any) -> replies.Remembered:
        return self._typed(replies.Remembered, "remember", options, content=content)

    def revise(self, id: str, content: str, mode: str, **options: Any) -> replies.Revised:
        return self._typed(replies.Revised, "revise", options, id=id, content=content, mode=mode)

    def link(self, source: str, target: str, relation: str, **options: Any) -> replies.Stored:
        return self._typed(replies.Stored, "link", options, source=source, target=target, relation=relation)

    def forget(self, id: str, **options: Any) -> replies.Changed:
        return self._typed(replies.Changed, "forget", options, id=id)

    def unforget(self, id: str, **options: Any) -> replies.Changed:
        return self._typed(replies.Changed, "unforget", options, id=id)

    def calibrate(self, principle: str, **fields: Any) -> replies.Stored:
        return self._typed(replies.Stored, "calibrate", fields, principle=principle)

    def reflect(self, sources: Sequence[str], content: str, **options: Any) -> replies.Reflected:
        return self._typed(replies.Reflected, "reflect", options, sources=sources, content=content)

    def consolidate(self, ids: Sequence[str], content: str, **options: Any) -> replies.Consolidated:
        return self._typed(replies.Consolidated, "consolidate", options, ids=ids, content=content)

    def checkpoint(self, task: str, **options: Any) -> replies.Stored:
        return self._typed(replies.Stored, "checkpoint", options, task=task)

    def set_tattoo(self, name: str, content: str, **options: Any) -> replies.Changed:
        return self._typed(replies.Changed, "set_tattoo", options, name=name, content=content)

    def tattoos(self) -> replies.Tattoos:
        return self._typed(replies.Tattoos, "tattoos", {})

    def tattoo(self, name: str, content: str, **options: Any) -> replies.Changed:
        return self._typed(replies.Changed, "tattoo", options, name=name, content=content)

    def cement(self, id: str, name: str, **options: Any) -> replies.Changed:
        return self._typed(replies.Changed, "cement", options, id=id, name=name)

    def mistake(self, pattern: str, **fields: Any) -> replies.MistakeCounted:
        return self._typed(replies.MistakeCounted, "mistake", fields, pattern=pattern)

    def evidence(self, id: str, outcome: str, **options: Any) -> replies.EvidenceTaken:
        return self._typed(replies.EvidenceTaken, "evidence", options, id=id, outcome=outcome)

    def review(self, id: str | None = None, decision: str | None = None, **options: Any) -> replies.Reviewed:
        return self._typed(replies.Reviewed, "review", options, id=id, decision=decision)

    def lane(self, lane: str, task: str | None = None) -> str:
        return self._typed(replies.Briefing, "lane", {}, lane=lane, task=task).markdown

    def waiting(self) -> replies.Waiting:
        return self._typed(replies.Waiting, "waiting", {})

    def decide(self, id: str, *, accept: bool) -> replies.Changed:
        return self._typed(replies.Changed, "decide", {}, id=id, accept=accept)

    def diff(self, since: object, until: object = None) -> replies.Diff:
        return self._typed(replies.Diff, "diff", {}, since=since, until=until)

    def learning(self) -> replies.Learning:
        return self._typed(replies.Learning, "learning", {})

    def rules(self) -> replies.Rules:
        return self._typed(replies.Rules, "rules", {})

    def add_rule(self, action: str, **conditions: Any) -> replies.Stored:
        return self._typed(replies.Stored, "add_rule", conditions, action=action)

    def retire_rule(self, id: str) -> replies.Changed:
        return self._typed(replies.Changed, "retire_rule", {}, id=id)

    def reseal_rules(self) -> replies.Rules:
        return self._typed(replies.Rules, "reseal_rules", {})

    def set_passphrase(self, new: str | None) -> None:
        """None removes it."""
        self._ask("set_passphrase", {"new": new})
        self._caller["passphrase"] = new

    def create_token(self, name: str, **options: Any) -> access.CreatedToken:
        return self._typed(access.CreatedToken, "create_token", options, name=name)

    def tokens(self) -> access.Tokens:
        return self._typed(access.Tokens, "tokens", {})

    def revoke_token(self, id: str) -> access.Revoked:
        return self._typed(access.Revoked, "revoke_token", {}, id=id)

    def send(self, text: str, **options: Any) -> replies.Sent:
        return self._typed(replies.Sent, "send", options, text=text)

    def inbox(self, ack: int | None = None) -> replies.Inbox:
        return self._typed(replies.Inbox, "inbox", {}, ack=ack)

    def projects(self) -> replies.ProjectList:
        return self._typed(replies.ProjectList, "projects", {})

    def rename_project(self, project: str, name: str) -> replies.Stored:
        return self._typed(replies.Stored, "rename_project", {}, project=project, name=name)

    def merge_projects(self, project: str, into: str) -> replies.Stored:
        return self._typed(replies.Stored, "merge_projects", {}, project=project, into=into)

    def why(self, id: str) -> replies.Provenance:
        return self._typed(replies.Provenance, "why", {}, id=id)

    def curate(self, *, dry_run: bool = False, dream: bool = False) -> replies.RunReport:
        """One run over all that has changed, in every project."""
        options = {"dry_run": dry_run, "dream": dream}
        self._report("curating; a first run fetches and loads its model")
        total = self._typed(replies.RunReport, "curate", options)
        while total.remaining:
            self._report(f"examined {total.examined:,} of {total.examined + total.remaining:,} memories")
            total.extend(self._typed(replies.RunReport, "curate", options, run=total.run))
        return total

    def runs(self, run: str | None = None) -> replies.RunReports:
        return self._typed(replies.RunReports, "runs", {}, run=run)

    def undo_run(self, run: str) -> replies.RunReport:
        return self._typed(replies.RunReport, "undo_run", {}, run=run)

    def log(self, **options: Any) -> replies.Log:
        return self._typed(replies.Log, "log", options)

    def verify(self, path: str | os.PathLike[str] | None = None, *, accept: bool = False) -> replies.Verified:
        """With a path it checks an export, and starts nothing."""
        if path is None:
            return self._typed(replies.Verified, "accept" if accept else "verify", {})
        from substrate.exports.lines import verify_file

        return verify_file(Path(_whole(path)))

    def export(
        self, path: str | os.PathLike[str], *, format: str = "jsonl", project: str | None = None
    ) -> replies.Exported:
        return self._typed(replies.Exported, "export", {}, path=_whole(path), format=format, project=project)

    def backup(self, path: str | os.PathLike[str] | None = None) -> replies.BackedUp:
        return self._typed(replies.BackedUp, "backup", {}, path=path and _whole(path))

    def restore(self, path: str | os.PathLike[str], key: str, *, merge: bool = False) -> replies.Restored:
        """`key` is the text of the key file."""
        done = self._typed(replies.Restored, "restore", {}, path=_whole(path), key=key, merge=merge)
        for identity in done.identities:
            self._await_vectors(self._caller | {"identity": identity})
        return done

    def erase(self, id: str | None = None, **options: Any) -> replies.Erased:
        """Without `confirm=True` it only says what it would erase."""
        return self._typed(replies.Erased, "erase", options, id=id)

    def import_path(
        self,
        path: str | os.PathLike[str],
        *,
        project: str | None = None,
        format: str | None = None,
        dry_run: bool = False,
    ) -> imports.Imported:
        """With no `project`, a file goes to that of the repository which holds it. `*` is everywhere."""
        from substrate.exports.lines import is_export
        from substrate.imports.importing import import_path

        if format == "substrate" or (format is None and is_export(Path(_whole(path)))):
            done = self._typed(
                imports.Imported, "import_export", {}, path=_whole(path), project=project, dry_run=dry_run
            )
        else:
            done = import_path(
                self._ask,
                Path(path).expanduser(),
                self._report,
                project=project,
                home=self._home.path,
                own_project=self._project,
                format=format,
                dry_run=dry_run,
            )
        if not dry_run:
            self._await_vectors(self._caller)
        return done

    def reindex(self) -> replies.Reindexed:
        """Rebuild damaged chunks, and embed all that this embedder has not. It can be stopped and run again."""
        total = self._typed(replies.Reindexed, "reindex", {"rebuild": True})
        while total.remaining:
            self._report(f"embedded {total.embedded:,} of {total.embedded + total.remaining:,} chunks")
            step = self._typed(replies.Reindexed, "reindex", {})
            total = replies.Reindexed(embedded=total.embedded + step.embedded, remaining=step.remaining)
        return total

    def close(self) -> None:
        """Close the connections. The service stays up for other callers."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _await_vectors(self, caller: dict[str, Any]) -> None:
        while remaining := self._client.call("reindex", {"pending_only": True}, caller)["remaining"]:
            self._report(f"embedding: {remaining:,} chunks to go")

    def _typed(self, reply: type[R], operation: str, options: dict[str, Any], /, **arguments: Any) -> R:
        return reply.model_validate(self._ask(operation, options | arguments))

    def _ask(self, operation: str, arguments: dict[str, Any], place: dict[str, Any] | None = None) -> dict[str, Any]:
        request = OPERATIONS[operation].request.read(arguments)
        try:
            return self._client.call(operation, request.model_dump(exclude_unset=True), self._caller | (place or {}))
        except SubstrateError as error:
            if error.code != "OPERATOR_LOCKED" or not self._ask_passphrase or not (typed := self._ask_passphrase()):
                raise
        self._caller["passphrase"] = typed
        return self._ask(operation, arguments, place)
