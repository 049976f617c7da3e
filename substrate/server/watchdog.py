"""Ends Neo4j when the service dies without doing so. Run as a script, with Neo4j's pid as its argument.

The service holds the other end of standard input, which closes however the service ends.
"""

import contextlib
import os
import signal
import sys

if __name__ == "__main__":
    sys.stdin.buffer.read()
    with contextlib.suppress(OSError):
        os.kill(int(sys.argv[1]), signal.SIGTERM)
