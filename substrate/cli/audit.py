"""`substrate audit`."""

import os
import re
import shlex
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from substrate.cli.common import CommandGroup, Options, Outcome, connect, progress
from substrate.cli.page import TerminalPage, count, listed
from substrate.home.files import find_remote
from substrate.home.folder import Home
from substrate.home.workplace import own_checkout
from substrate.model import clock
from substrate.model.errors import SubstrateError
from substrate.model.local_zone import local_zone
from substrate.model.order_words import without_bold
from substrate.model.replies import Order

if TYPE_CHECKING:
    from substrate.audit.report import AuditReport, FailingRow, RuleRow

_CLIENTS = {"claude-code": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}
_UNCHECKED_SHOWN, _UNREADABLE_SHOWN, _RULES_WITH_EXAMPLES, _EXAMPLES_SHOWN = 5, 10, 10, 2
_NAMES_A_COMMAND = re.compile(r"`[a-z][\w-]* [^`]+`")


def register(commands: CommandGroup) -> None:
    parser = commands.add("audit", audit)
    parser.add_argument("--since", metavar="TIME", help="a date, or such as yesterday, Monday or '3 days ago'")


def audit(options: Options) -> Outcome:
    """Show which of this repository's rules your agents have kept and broken, from their transcripts."""
    from substrate.audit import report
    from substrate.audit.rules import rules_in
    from substrate.language.periods import window

    start = window(options.since, None, clock.now(), clock.read_zone(local_zone())).start
    checkout = own_checkout(os.path.realpath(Path.cwd()))
    if not checkout:
        remedy = "run `substrate audit` inside one in which you have worked with Claude Code, Codex or Gemini CLI"
        raise SubstrateError("INVALID_ARGUMENT", f"{Path.cwd()} is not in a git repository; {remedy}")
    orders, warnings = _stored_orders()
    since = datetime.fromisoformat(start).timestamp() if start else 0
    found = report.audit(Path(checkout), rules_in(Path(checkout), orders), since, progress)
    page = TerminalPage()
    _describe(page, found, options.since)
    for warning in warnings:
        page.paragraph(warning)
    return Outcome(asdict(found) | {"warnings": warnings}, page.text())


def _stored_orders() -> tuple[list[Order], list[str]]:
    """A home in which nothing was ever written is not started for this, since that would download Neo4j."""
    home = Home()
    if not (find_remote(str(home.path)) or os.environ.get("SUBSTRATE_NEO4J_URI") or any(home.anchors.glob("*"))):
        return [], []
    try:
        with connect() as substrate:
            return substrate.triggers().orders, []
    except SubstrateError as error:
        return [], [f"The stored orders are left out, since the store did not answer. {error}"]


def _describe(page: TerminalPage, report: "AuditReport", since: str | None) -> None:
    if report.sessions:
        clients = listed([_CLIENTS[client] for client in report.sessions])
        days = " to ".join(dict.fromkeys([_day(report.first), _day(report.last)]))
        counts = f"{count(sum(report.sessions.values()), 'session')} and {count(report.calls, 'call')}"
        page.paragraph(f"{Path(report.checkout).name}: {counts} of {clients}, {days}.")
    else:
        _no_sessions(page, report, since)
    if not report.rules and not report.unchecked:
        page.paragraph(
            "This repository has no rules yet. Write them in CLAUDE.md, AGENTS.md or GEMINI.md, one to a line, such as "
            '"- Never force-push.", and run `substrate audit` again.'
        )
    elif report.sessions:
        page.wrapped("", _summary(report))
        _table(page, report.rules)
    _failing(page, report.failing)
    if report.sessions:
        _unchecked(page, report.unchecked)
    if report.unreadable:
        page.paragraph("SKIPPED, IN WHOLE OR IN PART")
        for each in report.unreadable[:_UNREADABLE_SHOWN]:
            page.whole(f"  {each.path}: {each.cause}")
        page.more(len(report.unreadable) - _UNREADABLE_SHOWN)


def _no_sessions(page: TerminalPage, report: "AuditReport", since: str | None) -> None:
    from substrate.audit.finding import places_searched

    when = f" since {since}" if since else ""
    page.paragraph(f"No session of Claude Code, Codex or Gemini CLI has run in {report.checkout}{when}, going by:")
    for place in places_searched():
        page.whole(f"  {place}")
    advice = "Give an earlier --since, or none." if since else "Run this again once you have worked here with one."
    rules = len(report.rules) + len(report.unchecked)
    ready = f" Of the {count(rules, 'rule')} here, {len(report.rules):,} can be checked." if rules else ""
    page.wrapped("", advice + ready)


def _summary(report: "AuditReport") -> str:
    broken = sum(bool(row.broken) for row in report.rules)
    kept = sum(bool(row.followed and not row.broken) for row in report.rules)
    parts = {
        "broken": broken,
        "always kept": kept,
        "that no call matched": len(report.rules) - broken - kept,
        "without a check": len(report.unchecked),
    }
    counted = listed([f"{n:,} {words}" for words, n in parts.items() if n])
    return f"{count(sum(parts.values()), 'rule')}: {counted}."


def _table(page: TerminalPage, rows: "list[RuleRow]") -> None:
    """Rule files repeat themselves, so rules with the same checks and counts share a row."""
    alike: dict[tuple[object, ...], list[RuleRow]] = {}
    for row in rows:
        alike.setdefault((*row.checks, row.broken, row.followed), []).append(row)
    if rows:
        page.gap()
        page.whole("BROKEN  IN SESSIONS    KEPT  RULE")
    for row, *others in alike.values():
        counts = [f"{n:,}" if n else "-" for n in (row.broken, row.sessions_broken, row.followed)]
        start = "{:>6}  {:>11}  {:>6}  ".format(*counts)
        if row.broken or row.followed:
            page.wrapped(start, without_bold(row.rule), most_lines=2)
        else:
            page.clipped(start, without_bold(row.rule))
        if others:
            page.whole(f"{' ' * len(start)}(and {len(others):,} more with the same check)")
    _examples(page, [row for row, *_ in alike.values() if row.broken])


def _examples(page: TerminalPage, rows: "list[RuleRow]") -> None:
    """A call that broke several rules is shown once."""
    if rows:
        page.paragraph("THE LATEST BREACHES")
    shown: set[tuple[str, str]] = set()
    for row in rows[:_RULES_WITH_EXAMPLES]:
        examples = [each for each in row.examples if (each.session, each.at) not in shown][:_EXAMPLES_SHOWN]
        if examples:
            _rule(page, row)
        for example in examples:
            shown.add((example.session, example.at))
            page.clipped(f"    {_day(example.at)}  ", example.call)
            page.wrapped(" " * 16 + "↳ ", example.wrong, most_lines=3)
    if rows[_RULES_WITH_EXAMPLES:]:
        page.gap()
        page.more(len(rows) - _RULES_WITH_EXAMPLES)


def _failing(page: TerminalPage, rows: "list[FailingRow]") -> None:
    if rows:
        page.paragraph("RULES THAT PRESCRIBE A COMMAND THAT KEEPS FAILING")
    for row in rows:
        _rule(page, row)
        how_often = f"{count(row.failures, 'time')} in {count(row.sessions, 'session')}"
        page.wrapped("    ", f"`{row.command}` failed {how_often}, last on {_day(row.last)}:")
        page.clipped("    ↳ ", row.error)


def _rule(page: TerminalPage, row: "RuleRow | FailingRow") -> None:
    page.gap()
    page.wrapped("  ", f"{row.file or row.id}: {without_bold(row.rule)}", most_lines=3)


def _unchecked(page: TerminalPage, rows: "list[RuleRow]") -> None:
    if not rows:
        return
    page.paragraph(f"{count(len(rows), 'rule').upper()} WITHOUT A CHECK")
    page.gap()
    # One that names a command early on is the likeliest to allow a check.
    first = sorted(rows, key=lambda row: not _NAMES_A_COMMAND.search(row.rule[:80]))[:_UNCHECKED_SHOWN]
    for row in first:
        page.clipped(f"  {row.id}  " if row.id else "  - ", without_bold(row.rule))
    page.more(len(rows) - _UNCHECKED_SHOWN)
    if first[0].id:
        page.paragraph("A check says what a breach looks like. To give a rule one:")
    else:
        page.paragraph(
            "A check says what a breach looks like. To give a rule one, store it, and audit again for its id:"
        )
        page.whole(f"  substrate import {shlex.quote(first[0].file or '.')}")
    page.whole("  substrate trigger set ID --when 'run git commit' --needs 'run make lint'")
    page.wrapped(
        "", 'Or, after `substrate connect`, tell your agent: "Give this project\'s rules checks with calibrate."'
    )


def _day(at: str | None) -> str:
    return datetime.fromisoformat(at).astimezone().date().isoformat() if at else ""
