"""`substrate review`: all that waits for a decision."""

import sys
import textwrap

from substrate.api import Substrate
from substrate.cli import common
from substrate.cli.common import Commands, Options, Outcome, connect, printable
from substrate.model.errors import SubstrateError
from substrate.model.replies import AgendaItem, Reply, Reviewed

_FOR_THE_OPERATOR = ("held", "candidate", "retirement")
_THE_OTHER = "other is wrong"
_APPROVALS, _TIDYING = ("accept", "reject"), ("keep", "archive", "distil", "tension", "supersede")


def register(commands: Commands) -> None:
    parser = commands.add("review", review)
    parser.add_argument("id", nargs="?")
    parser.add_argument("decision", nargs="?", choices=[*_APPROVALS, *_TIDYING])
    parser.add_argument("other", nargs="?", help="for supersede: the memory that it replaces; default: the older side")
    parser.add_argument("--content", help="the new wording, for distil")


def review(options: Options) -> Outcome:
    """Walk through what waits for a decision. Outside a terminal it lists them; with an id it decides one."""
    if options.id and not options.decision:
        options.parser.error("give a decision with the id")
    with connect(operator=True) as substrate:
        if options.id:
            reply = _decide(substrate, options.id, options.decision, options.content, options.other)
            return Outcome.of(reply, _decided(reply))
        waiting = substrate.waiting().waiting
        agenda = [item for item in substrate.review().agenda or () if item.kind not in _FOR_THE_OPERATOR]
        data = {"waiting": [item.as_json() for item in waiting], "agenda": [item.as_json() for item in agenda]}
        if not waiting and not agenda:
            return Outcome(data, "Nothing waits for a decision.")
        if options.json or not sys.stdin.isatty():
            blocks = ["\n".join([_described(item), *_commands(item)]) for item in waiting + agenda]
            return Outcome(data, "\n\n".join(blocks))
        decided = _walk(substrate, waiting + agenda)
    return Outcome(data, f"\nDecided {decided} of {len(waiting + agenda)}.")


def _walk(substrate: Substrate, items: list[AgendaItem]) -> int:
    decided = 0
    for item in items:
        print("\n" + printable(_described(item)))
        try:
            answer = _ask(["skip", *_choices(item), *[_THE_OTHER] * bool(item.other), "quit"])
            if answer == "quit":
                break
            if answer != "skip":
                content = input("  New wording: ") if answer == "distil" else None
                choice = (str(item.other), "archive") if answer == _THE_OTHER else (item.id, answer)
                print(f"  {_decided(_decide(substrate, *choice, content))}")
                decided += 1
        except EOFError:
            break
        except SubstrateError as error:
            print(f"  {printable(str(error))}")
    return decided


def _ask(choices: list[str]) -> str:
    while True:
        typed = input(f"  {', '.join(choices)}? ").strip().lower() or "skip"
        if matches := [choice for choice in choices if choice.startswith(typed)]:
            return matches[0]


def _choices(item: AgendaItem) -> tuple[str, ...]:
    return _APPROVALS if item.kind in _FOR_THE_OPERATOR else _TIDYING if item.other else _TIDYING[:-2]


def _commands(item: AgendaItem) -> list[str]:
    lines = [f"  substrate review {item.id} {'|'.join(_choices(item))}"]
    if item.other:
        lines.append("    supersede: the newer replaces the older, which stays true of its time")
        lines.append(f"  substrate review {item.other} archive   # if the other was never true")
    return lines


def _described(item: AgendaItem) -> str:
    others = [i for i in (item.other, *(item.ids or ())) if i and i != item.id]
    other = f" (with {', '.join(others)})" if others else ""
    return f"{item.kind} {item.id}{other}: {' '.join(item.why.split())}\n{textwrap.indent(item.text or '', '  | ')}"


def _decide(
    substrate: Substrate, identifier: str, decision: str, content: str | None, other: str | None = None
) -> Reply:
    if decision in _APPROVALS:
        return substrate.decide(identifier, accept=decision == "accept")
    return substrate.review(identifier, decision, content=content, other=other)


def _decided(reply: Reply) -> str:
    if isinstance(reply, Reviewed) and reply.id and reply.replaces:
        return "\n".join(common.named_lines("The first replaces the second:", [reply.id, reply.replaces], reply.texts))
    return "{id} is {status}.".format(**reply.as_json())
