"""`substrate import`."""

from substrate.cli.frame import Commands, Options, Outcome, connect


def register(commands: Commands) -> None:
    parser = commands.add("import", import_path)
    parser.add_argument("path")
    parser.add_argument("--project", help="default: everywhere")


def import_path(options: Options) -> Outcome:
    """Import a chat in JSON Lines. Importing it again adds nothing."""
    with connect() as substrate:
        reply = substrate.import_path(options.path, project=options.project)
    lines = [f"{rejection.place}: {rejection.cause}" for rejection in reply.rejections or ()]
    lines.append(
        f"Read {reply.read:,}: stored {reply.stored:,}, skipped {reply.skipped:,}, rejected {reply.rejected:,}."
    )
    return Outcome.of(reply, "\n".join(lines))
