"""The `substrate` command."""

import sys


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # A hook skips the parser: importing it is slow, and its exit status of 2 would block the client.
    if arguments[:1] == ["hook"] and len(arguments) > 1 and not {"-h", "--help"} & set(arguments):
        from substrate.hooks.main import run as run_hook

        options = dict(zip(arguments[2::2], arguments[3::2], strict=False))
        return run_hook(arguments[1], options.get("--home"), options.get("--identity"))
    from substrate.cli.parser import run

    return run(arguments)
