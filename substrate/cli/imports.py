"""`substrate import`, and the offer of it that `connect` makes."""

import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from substrate.cli.common import Commands, Options, Outcome, connect, one_line, printable, progress
from substrate.clients.dialect import config_folder
from substrate.home.workplace import describe_project
from substrate.model.errors import SubstrateError
from substrate.model.imports import Imported
from substrate.model.records import EVERYWHERE

_UNREAD_NAMED = 5
# Each client's folder, the variable that moves it, and its memory there and in a project.
_CLIENTS = {
    "claude-code": (
        ".claude",
        "CLAUDE_CONFIG_DIR",
        ["CLAUDE.md"],
        ["CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"],
    ),
    "codex": (".codex", "CODEX_HOME", ["AGENTS.md", "memories"], []),
    "gemini": (".gemini", "", ["GEMINI.md"], ["GEMINI.md"]),
    "cursor": (".cursor", "", [], [".cursorrules", ".cursor/rules"]),
    "copilot": (".copilot", "", [], [".github/copilot-instructions.md", ".github/instructions"]),
}


def register(commands: Commands) -> None:
    parser = commands.add("import", import_path)
    parser.add_argument("path", help="a file, folder or ZIP")
    parser.add_argument("--project", help="'*' is everywhere; default: the repository that holds the file, if any")
    parser.add_argument("--format", help="default: by the shape of each file")
    parser.add_argument("--dry-run", action="store_true", help="count what would be stored, and store nothing")


def import_path(options: Options) -> Outcome:
    """Import notes, identity files, chats or another tool's memory. Importing again adds only what changed."""
    from substrate.exports.lines import is_export

    with connect(operator=is_export(Path(options.path).expanduser())) as substrate:
        reply = substrate.import_path(
            options.path, project=options.project, format=options.format, dry_run=options.dry_run
        )
    return Outcome.of(reply, "\n".join(_summary(reply, dry_run=options.dry_run)))


def _summary(reply: Imported, *, dry_run: bool = False) -> list[str]:
    unread = reply.unread or []
    named = ", ".join(unread[:_UNREAD_NAMED]) + (", …" if len(unread) > _UNREAD_NAMED else "")
    lines = [
        *(f"{rejection.place}: {rejection.cause}" for rejection in reply.rejections or ()),
        unread and f"Files left unread: {len(unread):,} ({named}).",
        reply.formats and f"Files by format: {', '.join(f'{name} {n:,}' for name, n in reply.formats.items())}.",
        f"Read {reply.read:,}: stored {reply.stored:,}, skipped {reply.skipped:,}, rejected {reply.rejected:,}.",
        reply.projects and _scope(reply.projects),
        reply.moved and f"Moved there from another scope: {reply.moved:,}.",
        reply.skipped and "Skipped records were known already, were erased, or hold nothing to remember.",
        reply.links and f"New links: {reply.links:,}.",
        reply.superseded and f"Earlier versions superseded: {reply.superseded:,}.",
        reply.archived and f"Archived, as their files no longer hold them: {reply.archived:,}.",
        reply.waiting and f"Waiting for `substrate review`: {reply.waiting:,}.",
        dry_run and "Nothing was changed: this was a dry run.",
    ]
    return [line for line in lines if isinstance(line, str)]


def _scope(projects: dict[str, int]) -> str:
    scopes = []
    for name, number in projects.items():
        scope = "everywhere" if name == EVERYWHERE else f"the project {one_line(name)}"
        scopes.append(f"{scope} ({number:,})")
    return f"Scope: {', '.join(scopes)}."


class _Offer(NamedTuple):
    path: Path
    project: str | None = None


def offer_imports(client: str, project_folder: Path | None, *, ask: bool) -> list[str]:
    """Offer the memory files of a client and of a folder, by default this one. Return the lines to print.

    With `ask`, a person at a terminal is asked about each. Otherwise the lines are the commands that import them.
    """
    folder = (project_folder or Path.cwd()).resolve()
    offers = _offers(client, folder, everywhere=project_folder is None)
    if not (ask and sys.stdin.isatty()):
        commands = [_command(offer, folder) for offer in offers]
        return ["To bring in the memory that is already here:", *commands] if commands else []
    lines = []
    for offer in filter(_agreed, offers):
        try:
            # A project is known by its repository, which is seen from inside it.
            with chdir(folder), connect() as substrate:
                reply = substrate.import_path(offer.path, project=offer.project)
            lines += [f"{offer.path}:", *(f"  {line}" for line in [*_summary(reply), *(reply.warnings or ())])]
        except SubstrateError as error:
            lines.append(str(error))
        progress.clear()
    return lines


def _offers(client: str, folder: Path, *, everywhere: bool) -> list[_Offer]:
    name, variable, of_the_user, of_a_project = _CLIENTS.get(client, ("", "", [], []))
    settings, project = Path(config_folder(None, name, variable)), describe_project(None, folder)["project_name"]
    paths = (folder / file for file in ("CLAUDE.md", "AGENTS.md", *of_a_project))
    offers = [_Offer(path, project) for path in paths if path.exists() and path.resolve().is_relative_to(folder)]
    if client == "claude-code":
        own = settings / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / "memory"
        others = sorted(settings.glob("projects/*/memory")) if everywhere else []
        offers += [_Offer(own, project), *map(_Offer, others)]
    offers += [_Offer(settings / file) for file in of_the_user]
    found: dict[Path, _Offer] = {}
    for offer in offers:
        if (offer.path.is_file() and offer.path.stat().st_size) or any(offer.path.glob("*.md*")):
            found.setdefault(offer.path.resolve(), offer)
    return list(found.values())


def _command(offer: _Offer, folder: Path) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    command = join(["substrate", "import", str(offer.path), *([f"--project={offer.project}"] if offer.project else [])])
    elsewhere = offer.project and folder != Path.cwd().resolve()
    return f"  {join(['cd', str(folder)])} && {command}" if elsewhere else f"  {command}"


def _agreed(offer: _Offer) -> bool:
    where = f" into the project {offer.project}" if offer.project else ""
    print(printable(f"Import {offer.path}{where}? [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
