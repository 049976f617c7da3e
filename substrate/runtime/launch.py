"""Release 0.1 loads this only when it finds the service down, in a process that holds its other modules."""

import subprocess
import sys
from pathlib import Path
from typing import Protocol

_START = "import sys; from substrate.transport.launch import Home, start; start(Home(sys.argv[1]))"


class _Home(Protocol):
    path: Path


def start(home: _Home, *, adopt_settings: bool = False) -> None:
    """In a fresh process, so that the two versions' modules never meet. The caller finds out whether it worked."""
    subprocess.run([sys.executable, "-P", "-c", _START, home.path], stdin=subprocess.DEVNULL, capture_output=True)
