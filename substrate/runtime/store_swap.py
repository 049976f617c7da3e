"""Puts a rewritten store in the place of the managed one. A swap that was cut off is finished at the next start."""

import shutil
from pathlib import Path

from substrate.runtime.home import Home


def rewritten(home: Home) -> Path:
    """A store takes this name only once it is whole."""
    return home.path / "rewritten-data"


def finish_swap(home: Home) -> None:
    if rewritten(home).exists():
        for name in ("data", "logs"):
            if (home.neo4j / name).exists():
                shutil.rmtree(home.neo4j / name)
        rewritten(home).rename(home.neo4j / "data")
    shutil.rmtree(home.scratch, ignore_errors=True)
