"""Calls that wait on disk for the service, a file each. A call keeps its key there, so it lands once."""

import json
import os
import time

from substrate.home.files import write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def append(home: str, message: "dict[str, Any]") -> None:
    name = f"{time.time_ns():020}-{message['key']}.json"
    write_private(os.path.join(home, "spool", name), json.dumps(message), durable=False)


def waiting(home: str) -> list[str]:
    """Paths, oldest first."""
    folder = os.path.join(home, "spool")
    try:
        return [
            os.path.join(folder, name)
            for name in sorted(os.listdir(folder))
            if name[0] != "." and name.endswith(".json")
        ]
    except OSError:
        return []
