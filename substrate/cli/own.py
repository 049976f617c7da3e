"""Commands that move memory in and keep it sound."""

from substrate.cli.frame import Commands, Options, Outcome, connect


def register(commands: Commands) -> None:
    commands.add("reindex", reindex)


def reindex(options: Options) -> Outcome:
    """Rebuild damaged search chunks, and embed all that the present embedder has not."""
    with connect() as substrate:
        reply = substrate.reindex()
    return Outcome.of(reply, f"Embedded {reply.embedded:,} chunks.")
