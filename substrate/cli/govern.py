"""The operator's commands."""

import argparse
import getpass
import sys

from substrate.cli.frame import Commands, Options, Outcome, connect, given, minute, one_line, text_or_stdin
from substrate.model.errors import SubstrateError
from substrate.model.replies import LoggedEvent


def register(commands: Commands) -> None:
    tattoo = commands.group("tattoo", "Say who the agent is.")
    parser = tattoo.add("set", set_tattoo)
    parser.add_argument("name")
    parser.add_argument("text", help="or - for standard input")
    parser.add_argument("--core", action=argparse.BooleanOptionalAction, help="only the operator may ever change it")
    tattoo.add("list", list_tattoos)
    parser = tattoo.add("cement", cement)
    parser.add_argument("id", help="a calibration")
    parser.add_argument("name")
    parser.add_argument("--core", action="store_true")
    parser.add_argument("--unproven", action="store_true", help="even though it has not survived")
    commands.add("passphrase", passphrase).add_argument("--remove", action="store_true")

    checked = commands.add("verify", verify).add_mutually_exclusive_group()
    checked.add_argument("file", nargs="?", help="an export, checked with no database")
    checked.add_argument("--accept", action="store_true", help="sign for edits that you made by hand")
    parser = commands.add("log", log)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--before", type=int, metavar="SEQ", help="only events before this one")


def set_tattoo(options: Options) -> Outcome:
    """Set a tattoo. The version before it stays in its history."""
    with connect(operator=True) as substrate:
        reply = substrate.set_tattoo(options.name, text_or_stdin(options.text), core=options.core)
    return Outcome.of(reply, f"Tattoo {one_line(options.name)} is {reply.id}.")


def list_tattoos(options: Options) -> Outcome:
    """List the tattoos."""
    with connect() as substrate:
        reply = substrate.tattoos()
    lines = [
        f"{t.id}  {'core' if t.core else t.status:<9}  {one_line(f'{t.name}: {t.content}')}" for t in reply.tattoos
    ]
    return Outcome.of(reply, "\n".join(lines) or "No tattoos yet. Add one with `substrate tattoo set NAME TEXT`.")


def cement(options: Options) -> Outcome:
    """Make a calibration that has survived into a tattoo."""
    with connect(operator=True) as substrate:
        reply = substrate.cement(options.id, options.name, core=options.core, unproven=options.unproven)
    return Outcome.of(reply, f"Tattoo {one_line(options.name)} is {reply.id}.")


def passphrase(options: Options) -> Outcome:
    """Lock the operator's key with a passphrase, read from the terminal or from standard input."""
    new = None
    if not options.remove:
        new = getpass.getpass("New passphrase: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
        if not new or (sys.stdin.isatty() and getpass.getpass("Again: ") != new):
            raise SubstrateError("INVALID_ARGUMENT", "the passphrase is empty or was typed two ways; try again")
    with connect(operator=True) as substrate:
        substrate.set_passphrase(new)
    return Outcome({"locked": bool(new)}, "Locked. It cannot be recovered if you lose it." if new else "Unlocked.")


def verify(options: Options) -> Outcome:
    """Check the ledger's chain and signatures, and that the graph says what the ledger says."""
    with connect(operator=options.accept) as substrate:
        reply = substrate.verify(options.file, accept=options.accept)
    lines = [f"Accepted: {problem.message}" for problem in reply.accepted or ()]
    lines += [f"FAILED: {problem.message}" for problem in reply.problems]
    if reply.ok:
        signer = f" Its operator's key is {reply.operator}." if reply.operator else ""
        lines.append(f"OK: {reply.events:,} events and {reply.records:,} records verify.{signer}")
    elif not options.file:
        lines.append(
            "Agents are served the graph as it stands. Undo the edit, sign for it with --accept if it was yours, "
            "or restore a backup into a new home."
        )
    return Outcome.of(reply, "\n".join(lines), ok=reply.ok)


def log(options: Options) -> Outcome:
    """Show the ledger's latest events."""
    with connect() as substrate:
        reply = substrate.log(**given(options, "limit", "before"))
    lines = [
        f"{e.seq:>6}  {minute(e.at)}  {one_line(e.agent, 16):<16}  {e.operation:<12}  " + one_line(_entries(e), 90)
        for e in reply.events
    ]
    return Outcome.of(reply, "\n".join(lines) or "Nothing has been written yet.")


def _entries(event: LoggedEvent) -> str:
    marked = {"erased": event.erased, "accepted": event.accepted, "refused by": event.refused}
    return ", ".join([*(f"{how} {i}" for how, ids in marked.items() for i in ids or ()), *event.added, *event.changed])
