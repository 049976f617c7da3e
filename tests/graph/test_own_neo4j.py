"""A Neo4j that the service does not manage: across a network, or under Compose."""

import select
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
import yaml

from substrate.graph.database import Database
from tests.support import ROOT


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.clients.append(self.request)
        with socket.create_connection(self.server.target) as neo4j, suppress(OSError):
            other = {self.request: neo4j, neo4j: self.request}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                data = ready.recv(1 << 16)
                if not data:
                    return
                other[ready].sendall(data)


def test_a_read_is_answered_after_an_idle_connection_was_dropped(neo4j, database):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.target, relay.clients = (urlsplit(neo4j[0]).hostname, urlsplit(neo4j[0]).port), []
        threading.Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        try:
            with closing(Database(f"bolt://127.0.0.1:{relay.server_address[1]}", "neo4j", neo4j[1])) as distant:
                graph = distant.scoped("nobody")
                assert graph.value("last_notice") == 0
                relay.clients[0].shutdown(socket.SHUT_RDWR)
                time.sleep(1.1)
                assert (graph.value("last_notice"), len(relay.clients)) == (0, 2)
        finally:
            relay.shutdown()


@pytest.mark.parametrize(
    ("password", "taken"), [("0f3a9c41", True), ("a b$c'+*=\"d", True), ("q8Zr/1xK+w==", False), ("0f3a9c4", False)]
)
def test_compose_starts_neo4j_only_with_a_password_that_its_image_takes(password, taken):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert services["neo4j"].get("depends_on") == {"check-password": {"condition": "service_completed_successfully"}}
    command = [part.replace("$$", "$") for part in services["check-password"]["entrypoint"]]
    done = subprocess.run(command, env={"PASSWORD": password}, capture_output=True, text=True)
    assert (done.returncode == 0, "SUBSTRATE_NEO4J_PASSWORD" in done.stderr) == (taken, not taken)
    assert password not in done.stdout + done.stderr
