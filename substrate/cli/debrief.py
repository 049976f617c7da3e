"""`substrate debrief`, and what `connect`, `status` and `doctor` say of it."""

import math
import os
import sys
from pathlib import Path

from substrate import operations
from substrate.api import Substrate
from substrate.cli.common import (
    CommandGroup,
    Options,
    Outcome,
    agrees,
    connect,
    given,
    one_line,
    printable,
    progress,
    text_or_stdin,
)
from substrate.clients import headless
from substrate.home import debrief_switch, ignore_switch
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.home.workplace import describe_work
from substrate.model import limits
from substrate.model.debriefs import Debriefed, DebriefStatus, Spent
from substrate.model.errors import SubstrateError

WHAT_OFF_COSTS = (
    "No model reads your sessions, so no correction, decision or dead end is learned unless the agent stores it, and "
    "an order has only the check that it came with"
)
_SENDS = {
    "client": "After a session, the client that it ran in is called once more, on a small model and under your own "
    "sign-in. It is sent that session's prompts and final replies and the nearest memories, about 4,000 tokens, and "
    "orders that have no check. That spends your allowance. Vendors name an API key as the way to script their "
    "clients, so check your plan's terms",
    "endpoint": "After a session, its prompts and final replies and the nearest memories go to SUBSTRATE_LLM_URL, "
    "and so do orders that have no check",
    "off": "Nothing is sent to a model, and the tasks wait",
}
_CHOOSES = (
    "The same model chooses which memories a request brings. That is up to three short calls in a session, each sent "
    "the request and ten memories, about 1,000 tokens; `substrate debrief --hints local` stops them"
)
_CHARACTERS_A_TOKEN = 4


def register(commands: CommandGroup) -> None:
    parser = commands.add("debrief", debrief)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--use", choices=debrief_switch.MODES, help="choose who answers from now on")
    parser.add_argument("--hints", choices=("model", "local"), help="whether that model also chooses a request's hints")
    what.add_argument("--next", action="store_true", help="print the task that is next, for any model to answer")
    what.add_argument("--answer", nargs="?", const="-", metavar="FILE", help="take its answer; default: standard input")
    what.add_argument("--past", action="store_true", help="queue the sessions that your clients keep of this project")
    parser.add_argument("--task", metavar="ID", help="for --answer; default: the task that was printed last")
    parser.add_argument("--yes", action="store_true", help="for --past: do not stop at saying what it will cost")


def debrief(options: Options) -> Outcome:
    """Have a model read the sessions that have ended, and write checks for orders. The code checks what it says."""
    if options.use or options.hints:
        if options.next or options.answer or options.past:
            options.parser.error("--hints goes alone, or with --use")
        home, by_the_model = Home(), options.hints == "model"
        said = _choose_hints(home, by_the_model=by_the_model) if options.hints else ""
        return Outcome(
            given(options, "hints") | {"debrief": options.use or debrief_switch.mode(str(home.path))},
            choose(home, options.use) if options.use else said,
        )
    if (options.task and not options.answer) or (options.yes and not options.past):
        options.parser.error("--task goes with --answer, and --yes with --past")
    with connect() as substrate:
        if options.next:
            return _next(substrate)
        if options.answer:
            reply = substrate.debrief(_read(options.answer), task=options.task)
            return Outcome.of(reply, _told(reply))
        return _past(substrate, options) if options.past else _work(substrate, quiet=options.json)


def choose(home: Home, mode: str) -> str:
    home.create()
    debrief_switch.save(str(home.path), mode, told_of_hints=mode != "off")
    lines = [f"The debrief is set to {mode}. {_SENDS[mode]}."]
    if debrief_switch.chooses_hints(str(home.path), headless.CLIENTS[0]):
        lines.append(f"{_CHOOSES}.")
    if (other := debrief_switch.mode(str(home.path))) != mode:
        lines.append(f"Where {debrief_switch.VARIABLE} is set, as here to {other}, that goes first.")
    if mode == "endpoint" and not _settings(home).llm_url:
        lines.append(
            "There is no endpoint yet: run `substrate down`, and then `substrate up` with SUBSTRATE_LLM_URL set."
        )
    return "\n".join(lines)


def _choose_hints(home: Home, *, by_the_model: bool) -> str:
    home.create()
    debrief_switch.save_hints(str(home.path), by_the_model=by_the_model)
    if not by_the_model:
        return "Hints are chosen on this machine, by nearness and shared words. More of them will miss the point."
    is_on = debrief_switch.is_on(str(home.path))
    return f"{_CHOOSES}." + ("" if is_on else " The debrief is off, so turn it on first, with --use.")


def offer(home: Home, client: str, *, ask: bool) -> str:
    """`connect` asks once. It stays off until the person agrees."""
    path = str(home.path)
    if debrief_switch.saved(path) or debrief_switch.is_on(path):
        return f"The debrief is set to {debrief_switch.mode(path)}; `substrate debrief --use` changes that."
    if client not in headless.CLIENTS:
        return (
            f"The debrief is off, and {client} cannot answer it. `substrate debrief --use endpoint` lets another model."
        )
    about = f"A debrief learns your corrections and decisions unasked. {_SENDS['client']}. {_CHOOSES}."
    if not ask:
        return f"{about} It is off until you run `substrate debrief --use client`."
    mode = "client" if agrees(f"\n{about}\nTurn it on?") else "off"
    debrief_switch.save(path, mode, told_of_hints=mode != "off")
    return f"The debrief is set to {mode}; `substrate debrief --use` changes that."


def _settings(home: Home) -> Settings:
    return Settings.saved(home).overlaid(os.environ)


def _next(substrate: Substrate) -> Outcome:
    task = substrate.next_task()
    if not task:
        return Outcome({"id": None}, "No task waits.")
    return Outcome(task.as_json(), f"Task {task.id}\n\n{task.prompt}\n\nThe material:\n{task.material}")


def _read(source: str) -> str:
    if source == "-" or source.lstrip().startswith("{"):
        return text_or_stdin(source)
    try:
        with Path(source).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.ANSWER_CHARACTERS + 1)
    except OSError as error:
        remedy = "give the file that holds the answer, or - for standard input"
        raise SubstrateError("BAD_FILE", f"{source[:200]} cannot be read ({error.strerror}); {remedy}") from None


def _told(reply: Debriefed) -> str:
    lines = [f"Debriefed task {reply.task}." + ("" if reply.entries else " Nothing is stored from it.")]
    for entry in reply.entries:
        lines.append(
            f"  {entry.entry:<13} {entry.outcome:<8}  {entry.id or ''}  {one_line(entry.text or '', 100)}".rstrip()
        )
        if entry.why:
            lines.append(f"      {one_line(entry.why, 300)}")
    if any(entry.outcome == "proposed" for entry in reply.entries):
        lines.append("What is proposed waits for `substrate review`.")
    if reply.event:
        lines.append(f"`substrate undo {reply.event}` takes it back.")
    return "\n".join(lines)


def _work(substrate: Substrate, *, quiet: bool) -> Outcome:
    from substrate.answering.runner import Runner, answerers

    home = Home()
    mode, settings = debrief_switch.mode(str(home.path)), _settings(home)
    runners = [Runner(substrate, settings, each, at_once=True, report=progress) for each in answerers(mode, settings)]
    replies = []
    for reply in (reply for runner in runners for reply in runner.run()):
        replies.append(reply.as_json())
        if not quiet:
            progress.clear()
            print(printable(_told(reply)), flush=True)
    stops = list(dict.fromkeys(filter(None, (runner.stopped_by for runner in runners))))
    status = substrate.debrief_status()
    lines = [*stops, *(line for line in described(mode, status) if not stops or line not in status.failures)]
    if mode == "off":
        lines.append("`substrate debrief --use client` turns it on, and --next prints a task for any model to answer.")
    elif status.sessions and not stops:
        lines.append(
            "A client is given only the sessions that it has seen. The others wait for --next, or an endpoint."
        )
    data = {"mode": mode, "debriefed": replies, "stopped": stops} | status.as_json()
    return Outcome(data, "\n".join(lines), ok=not any(runner.has_failed for runner in runners))


def described(mode: str, status: DebriefStatus) -> list[str]:
    sessions = ", ".join(f"{number:,} of {one_line(client, 40)}" for client, number in status.sessions.items())
    lines = [
        f"{mode}; sessions that wait: {sessions or 'none'}; orders that a model has yet to read: {status.orders:,}"
    ]
    if status.month.calls:
        lines.append(
            f"last day: {_spent(status.day)}, of {status.calls_a_day:,} allowed; 30 days: {_spent(status.month)}"
        )
    if status.hints.calls:
        lines.append(f"choosing hints, 30 days: {_spent(status.hints)}")
    if status.set_aside:
        lines.append(f"set aside after three bad answers, for `substrate debrief --next`: {status.set_aside:,}")
    return [*lines, *status.failures]


def _spent(spent: Spent) -> str:
    tokens = f", {spent.tokens:,} tokens" if spent.tokens else ""
    return f"{spent.calls:,} call{'s' * (spent.calls != 1)} ({spent.characters:,} characters sent{tokens})"


def _past(substrate: Substrate, options: Options) -> Outcome:
    from substrate.answering.past import past_sessions

    home, folder = Home(), str(Path.cwd().resolve())
    place = describe_work(folder, None)
    if ignore_switch.is_ignored(str(home.path), place, folder):
        raise SubstrateError("IGNORED", "hooks ignore this project; run `substrate project ignore --undo` first")

    def queue(session: str, request: dict[str, object]) -> int | None:
        return substrate._call(operations.QUEUE_PAST, request, place | {"session": session}).characters

    new, characters = [], 0
    for number, past in enumerate(past_sessions(place, home.path), 1):
        progress(f"reading sessions: {number:,}")
        request: dict[str, object] = {"client": past.client, "provider": past.provider, "lines": past.lines}
        if size := queue(past.session, request | {"dry_run": True}):
            new.append((past.session, request))
            characters += size
    progress.clear()
    data = {"sessions": len(new), "characters": characters, "queued": False}
    if not new:
        return Outcome(data, "Your clients keep no session of this project that has not been queued already.")
    calls_a_day = substrate.debrief_status().calls_a_day
    cost = (
        f"Sessions to debrief: {len(new):,}. Each is one call to a model, and together they send about {characters:,} "
        f"characters, or {characters // _CHARACTERS_A_TOKEN:,} tokens. Days that this takes at {calls_a_day:,} calls a "
        f"day: {math.ceil(len(new) / max(1, calls_a_day)):,}."
    )
    if not options.yes:
        if options.json or not sys.stdin.isatty():
            return Outcome(data, f"{cost}\nNothing was queued; add --yes.")
        if not agrees(f"{cost}\nQueue them?"):
            return Outcome(data, "Nothing was queued.")
    for number, (session, request) in enumerate(new, 1):
        progress(f"queueing sessions: {number:,} of {len(new):,}")
        queue(session, request)
    if debrief_switch.is_on(str(home.path)):
        how = "`substrate debrief` starts on them now"
    else:
        how = "The debrief is off, so they wait; see `substrate debrief --help`"
    queued = f"They are queued, oldest first. {how}."
    return Outcome(data | {"queued": True}, f"{cost}\n{queued}" if options.yes else queued)
