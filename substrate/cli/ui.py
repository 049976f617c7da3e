"""`substrate ui`: checks that the operator is there, and then serves the owner's pages."""

import json
import os
import threading
import webbrowser
from functools import partial

from substrate.cli import browse
from substrate.cli.common import passphrase, progress
from substrate.home.files import find_remote
from substrate.home.folder import Home
from substrate.ledger.keys import Keyring
from substrate.model.errors import SubstrateError
from substrate.ui.owner import Owner
from substrate.ui.server import serve


def run_ui(home: Home, port: int, *, open_it: bool, as_json: bool) -> None:
    if os.environ.get("SUBSTRATE_AGENT"):
        raise SubstrateError("OPERATOR_ONLY", "the page acts as the operator, and SUBSTRATE_AGENT is set; unset it")
    if find_remote(str(home.path)):
        raise SubstrateError(
            "OPERATOR_ONLY", "this home's memory is on another machine; run it there with --port, and tunnel that port"
        )

    def announce(link: str) -> None:
        progress.clear()
        opens = open_it and browse.has_a_screen()
        text = f"{'Opening' if opens else 'Open'} {link}\nIt works in one browser. The page acts as you until Ctrl-C."
        print(json.dumps({"url": link}) if as_json else text, flush=True)
        if opens:
            # Some ways of starting a browser wait for it to end.
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    with Owner(operator=True, passphrase=_checked_passphrase(home), progress=progress) as owner:
        serve(owner, port, partial(browse.address, home), announce)


def _checked_passphrase(home: Home) -> str | None:
    """It is asked for now, since nobody watches the terminal once the page is open."""
    if not home.keys.exists():
        return None
    keys = Keyring(home.keys)
    try:
        keys.operator()
    except SubstrateError as error:
        if error.code != "OPERATOR_LOCKED":
            raise
        typed = passphrase()
        keys.operator(typed)
        return typed
    return None
