"""`substrate trigger`."""

import argparse
import shlex
from pathlib import Path

from substrate.cli.common import Commands, Options, Outcome, connect, one_line
from substrate.model.replies import Order, Orders


def register(commands: Commands) -> None:
    trigger = commands.group("trigger", "Say which tool calls a standing order bears on.")
    trigger.add("list", list_triggers).add_argument("--all", action="store_true", help="also orders that name no act")
    parser = trigger.add("set", set_triggers)
    parser.add_argument("id")
    add_trigger_options(parser, required=True)
    trigger.add("off", turn_off).add_argument("id")
    parser = trigger.add("enforce", enforce)
    parser.add_argument("id")
    parser.add_argument("--undo", action="store_true", help="have it only pause again")
    parser = trigger.add("try", try_call)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="a shell command, which is not run")


def add_trigger_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    example = "a call that it bears on, such as 'run git push --force' or 'edit migrations/*.sql'; may be repeated"
    parser.add_argument("--when", action="append", required=required, metavar="TRIGGER", help=example)
    shown = "words in such a call that show it is followed; write --unless=--flag for a flag"
    parser.add_argument("--unless", action="append", metavar="WORDS", help=shown)


def list_triggers(options: Options) -> Outcome:
    """List the standing orders that apply here, with their triggers."""
    with connect() as substrate:
        reply = substrate.triggers()
    shown = Orders(orders=[order for order in reply.orders if options.all or order.state != "none"])
    lines = [_described(order) for order in shown.orders]
    left_out = len(reply.orders) - len(shown.orders)
    if left_out:
        lines.append(f"{left_out} more name no act, and so have no trigger; --all lists them.")
    return Outcome.of(shown, "\n".join(lines) or "No standing order applies here.")


def set_triggers(options: Options) -> Outcome:
    """Give an order its triggers, in place of those that it has."""
    with connect() as substrate:
        return _changed(substrate.set_triggers(options.id, when=options.when, unless=options.unless))


def turn_off(options: Options) -> Outcome:
    """Have an order pause nothing. It stays in the briefing."""
    with connect() as substrate:
        return _changed(substrate.set_triggers(options.id, when=[]))


def enforce(options: Options) -> Outcome:
    """Have an order refuse every call that it bears on. No agent can lift it."""
    with connect() as substrate:
        return _changed(substrate.set_triggers(options.id, enforced=not options.undo))


def try_call(options: Options) -> Outcome:
    """Say which orders bear on a command here, without running it."""
    words = (
        [word for word in options.command if word != "--json"]
        if options.command[-1:] == ["--json"]
        else options.command
    )
    options.json |= len(words) < len(options.command)
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        options.parser.error("give a command")
    command = words[0] if len(words) == 1 else shlex.join(words)
    with connect() as substrate:
        reply = substrate.try_call({"command": command}, folder=str(Path.cwd()))
    states = {order.state for order in reply.orders if not order.followed}
    verdict = "It would go through."
    if states:
        verdict = "It would be refused." if "enforced" in states else "It would be paused, once."
    return Outcome.of(reply, "\n".join([verdict, *map(_described, reply.orders)]))


def _changed(reply: Orders) -> Outcome:
    return Outcome.of(reply, "\n".join(map(_described, reply.orders)))


def _described(order: Order) -> str:
    state = "followed" if order.followed else order.state
    lines = [f"{order.id}  {state}  {one_line(order.project or 'everywhere', 30)}  {one_line(order.text)}"]
    if order.when:
        lines.append(f"    when{' (derived)' if order.derived else ''}: {one_line('; '.join(order.when), 400)}")
    if order.unless:
        lines.append(f"    unless: {one_line('; '.join(order.unless), 400)}")
    return "\n".join(lines)
