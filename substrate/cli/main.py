"""The `substrate` command."""

import sys


def main(arguments: list[str] | None = None) -> int:
    from substrate.cli.parser import run

    return run(sys.argv[1:] if arguments is None else arguments)
