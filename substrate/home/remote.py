"""Whether a home's calls go to a service on another machine.

Each remote service and token has a folder of its own inside the home, so what is spooled for one never lands in
another, nor in the local store. `connect --remote` gives clients that folder as their home.
"""

import os

from substrate.home.files import file_name, read_state

FOLDER, FILE = "remote-services", "remote.json"


class Remote:
    def __init__(self, home: str, url: str, token: str, folder: str = "") -> None:
        self.home, self.token = home, token.strip()
        self.url = url.strip().rstrip("/").removesuffix("/mcp")
        # The name is made from the token's id, and from nothing secret.
        self.folder = folder or os.path.join(home, FOLDER, file_name(self.url, self.token.rpartition("_")[0]))


def find_remote(home: str) -> Remote | None:
    parent = os.path.dirname(home)
    if os.path.basename(parent) == FOLDER:
        # With its file gone it is still no local home, and its calls fail.
        saved = read_state(os.path.join(home, FILE))
        return Remote(os.path.dirname(parent), saved.get("url", ""), saved.get("token", ""), home)
    url = os.environ.get("SUBSTRATE_REMOTE")
    return Remote(home, url, os.environ.get("SUBSTRATE_TOKEN", "")) if url else None


def is_loopback(host: str | None) -> bool:
    return host in ("localhost", "127.0.0.1", "::1", "[::1]")
