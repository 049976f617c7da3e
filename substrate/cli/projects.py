"""`substrate project`."""

from pathlib import Path

from substrate.cli.common import Commands, Options, Outcome, connect, one_line
from substrate.home.folder import Home
from substrate.home.workplace import describe_project, ignored_keys, keys_of, set_ignored
from substrate.model.errors import SubstrateError


def register(commands: Commands) -> None:
    project = commands.group("project", "Manage projects.")
    project.add("list", list_projects)
    parser = project.add("rename", rename)
    parser.add_argument("project")
    parser.add_argument("name")
    parser = project.add("merge", merge)
    parser.add_argument("project")
    parser.add_argument("into")
    parser = project.add("ignore", ignore)
    parser.add_argument("project", nargs="?", help="a name or a folder; default: this folder's project")
    parser.add_argument("--undo", action="store_true")


def list_projects(options: Options) -> Outcome:
    """List the projects that hold memories, and those that hooks ignore."""
    with connect() as substrate:
        reply = substrate.projects()
    ignored = ignored_keys(str(Home().path))
    lines = [
        f"{p.id}  {one_line(p.name, 30):<30}  {p.memories:>6} memories  {one_line(', '.join(p.keys))}"
        for p in reply.projects
    ]
    lines += [reply.note] if reply.note else []
    lines += [f"ignored: {one_line(key)}" for key in ignored]
    return Outcome(reply.as_json() | {"ignored": ignored}, "\n".join(lines) or "No project holds a memory yet.")


def rename(options: Options) -> Outcome:
    """Give a project another name. The old one still works."""
    with connect(operator=True) as substrate:
        return Outcome.of(substrate.rename_project(options.project, options.name), "Renamed.")


def merge(options: Options) -> Outcome:
    """Make two projects one, such as a repository and its fork."""
    with connect(operator=True) as substrate:
        return Outcome.of(substrate.merge_projects(options.project, options.into), "Merged.")


def ignore(options: Options) -> Outcome:
    """Make hooks record and inject nothing in a project."""
    home, keys = Home(), _keys(options.project, undoing=options.undo)
    home.create()
    set_ignored(str(home.path), keys, ignored=not options.undo)
    return Outcome(
        {"keys": keys, "ignored": not options.undo},
        f"Hooks {'act again in' if options.undo else 'ignore'} {', '.join(keys)}.",
    )


def _keys(argument: str | None, *, undoing: bool) -> list[str]:
    folder = Path(argument or ".").expanduser().resolve()
    place = describe_project(None, folder if folder.is_dir() else Path.cwd())
    if folder.is_dir() or argument == place["project_name"]:
        keys = keys_of(place) if place["project_name"] else []
        # A root commit would take the repository's forks along, but an earlier key may be the one to undo.
        keys = keys if undoing else keys[:1]
        return list(dict.fromkeys([*keys, *[f"path:{folder}"] * folder.is_dir()]))
    if argument in ignored_keys(str(Home().path)):
        return [str(argument)]
    with connect() as substrate:
        found = [p for p in substrate.projects().projects if argument in (p.id, p.name, *p.keys)]
    if len(found) != 1:
        raise SubstrateError(
            "NOT_FOUND", f"no one project is called {argument!r}; give its folder, or its id from the list"
        )
    return [key for n, key in enumerate(found[0].keys) if undoing or n == 0 or not key.startswith("commit:")]
