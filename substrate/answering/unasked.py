"""The debrief that a hook or the service starts, and does not wait for. `substrate status` says how it went."""

import os
import sys
from contextlib import suppress

from substrate.answering.runner import Runner, answerers
from substrate.api import Substrate
from substrate.home import debrief_switch
from substrate.home.files import find_remote
from substrate.home.folder import Home
from substrate.home.settings import Settings
from substrate.model.debriefs import ENDPOINT
from substrate.model.errors import SubstrateError
from substrate.transport.spool_sender import fetch_triggers, send_spool


def debrief(home: str, identity: str, client: str) -> None:
    """Only the client whose hook it is gets called, since only its environment is at hand."""
    remote = find_remote(home)
    local = remote.home if remote else home
    mode = debrief_switch.mode(local) if client else debrief_switch.saved(local)
    settings = Settings.saved(Home(local)).overlaid(os.environ)
    if remote:
        send_spool(Home(home))
    with Substrate(home=home, identity=identity, agent=client or ENDPOINT) as substrate:
        for answerer in {client, ENDPOINT}.intersection(answerers(mode or "off", settings)):
            if list(Runner(substrate, settings, answerer).run()) and remote:
                fetch_triggers(substrate._client, identity)


if __name__ == "__main__":
    with suppress(SubstrateError):
        debrief(*sys.argv[1:])
