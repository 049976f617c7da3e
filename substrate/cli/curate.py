"""`substrate curate` and `substrate why`."""

from collections import Counter

from substrate.cli.common import Commands, Options, Outcome, connect, minute, one_line
from substrate.model.replies import Ancestor, RunReport, Step

_STEPS_SHOWN = 200


def register(commands: Commands) -> None:
    parser = commands.add("curate", curate)
    parser.add_argument("--dream", action="store_true", help="dream now, without waiting for the night")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="report what it would do, and do none of it")
    mode.add_argument("--undo", metavar="RUN")
    mode.add_argument("--runs", nargs="?", const="", metavar="RUN", help="list the latest runs, or report one")
    commands.add("why", why).add_argument("id")


def curate(options: Options) -> Outcome:
    """Merge repeats, link conflicts and archive what has expired, in every project. A run can be undone."""
    with connect(operator=bool(options.undo)) as substrate:
        if options.runs is not None:
            reply = substrate.runs(options.runs)
            text = "\n".join(map(_in_full if options.runs else _summary, reply.runs))
            return Outcome.of(reply, text or "No run has changed anything yet.")
        if options.undo:
            report = substrate.undo_run(options.undo)
            return Outcome.of(report, _in_full(report) if report.steps else "It was undone already.")
        report = substrate.curate(dry_run=options.dry_run, dream=options.dream)
    lines = [_in_full(report), f"Looked at {report.examined:,} new or changed memories.", *report.notes]
    if report.suggested or any(step.act == "conflict" for step in report.steps):
        lines.append("What takes judgement goes on the agenda: `substrate review`.")
    if report.dry_run:
        lines.append("Nothing was changed: this was a dry run.")
    elif any(step.outcome == "done" for step in report.steps):
        lines.append(f"To take it back: substrate curate --undo {report.run}")
    return Outcome.of(report, "\n".join(lines), ok=not any(note.startswith("JUDGE_FAILED") for note in report.notes))


def _summary(report: RunReport) -> str:
    counts = Counter(step.act + _outcome(step) for step in report.steps)
    return f"Run {report.run}, {minute(report.at)}: " + (
        ", ".join(f"{n} {act}" for act, n in counts.items()) or "no change"
    )


def _in_full(report: RunReport) -> str:
    lines = [
        f"  {step.act:<9} {', '.join(step.ids)}"
        + (f" -> {step.made[0]}" if step.made and step.act != "conflict" else "")
        + _outcome(step)
        + (f": {one_line(step.why)}" if step.why else "")
        + "".join(f"\n    | {one_line(text, 110)}" for text in step.texts or ())
        for step in report.steps[:_STEPS_SHOWN]
    ]
    more = ["  and more; --json gives them all"] * (len(report.steps) > _STEPS_SHOWN)
    return "\n".join([_summary(report), *lines, *more])


def _outcome(step: Step) -> str:
    return "" if step.outcome == "done" else f" ({step.outcome})"


def why(options: Options) -> Outcome:
    """Print the tree of all that a memory came from, back to the original words, with who, when and signature."""
    with connect() as substrate:
        reply = substrate.why(options.id)
    lines = ["    " * min(node.level, 12) + line for node in reply.tree for line in _described(node)]
    return Outcome.of(reply, "\n".join(lines + [f"and {reply.left_out} more further back"] * bool(reply.left_out)))


def _described(node: Ancestor) -> list[str]:
    head = f"{node.relation.replace('_', ' ') + ' ' if node.relation else ''}{node.id}  {node.kind}, {node.status}"
    if node.repeated:
        return [f"{head} (see above)"]
    signed = f"signature {(node.signature or '')[:16]} " + ("verifies" if node.verified else "DOES NOT VERIFY")
    return [
        head,
        f"  | {one_line(node.text, 2000)}",
        *([f"  | quoting: {one_line(node.quote, 2000)}"] if node.quote else []),
        *(
            [f"  from {one_line(node.author or 'a record')} in {one_line(node.imported_from)}"]
            if node.imported_from
            else []
        ),
        f"  by {one_line(node.agent)} (origin {node.origin}), {minute(node.at)}; event {node.event}, {signed}",
    ]
