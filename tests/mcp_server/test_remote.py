"""A laptop that uses a service elsewhere, and two services over one Neo4j."""

import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from benchmarks.serving import Serving
from substrate.clients.connections import connections
from substrate.home import files
from substrate.home.folder import Home
from substrate.transport import launch
from tests.hooks.test_hooks import Terminal
from tests.support import eventually, refused, tool
from tests.web import bearer, browserless, line, new_token, stranger


class Tunnel:
    """Forwards a loopback port, as `ssh -L` does, and can be cut."""

    def __init__(self, host, port):
        self._target, self._open, self.up = (host, port), [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.up = False
        while self._open:
            self._end(self._open.pop())

    def close(self):
        self._end(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.up:
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._open += [near, far]
                for pair in ((near, far), (far, near)):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
        self._end(sink)

    @staticmethod
    def _end(connection):
        with connection, suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def serving(served_home):
    with Serving(served_home) as serving:
        yield serving


@pytest.mark.anyio
async def test_hooks_and_tools_work_through_a_tunnel_and_outlast_its_break(serving, shell, fresh_shell, tmp_path):
    laptop, folder, token = fresh_shell, tmp_path / "shop", new_token(shell, "laptop").token
    folder.mkdir()
    with closing(Tunnel("127.0.0.1", serving.port)) as tunnel, shell.api(operator=True) as operator:
        operator.set_tattoo("voice", "I speak plainly.")
        url = f"http://localhost:{tunnel.port}/mcp"
        laptop.json("connect", "claude-code", "--project", folder, "--remote", url, stdin=token + "\n")
        assert not any(token in file.read_text() for file in folder.rglob("*.json"))
        (connection,) = connections(laptop.home)
        terminal = Terminal(laptop, "claude-code", folder)
        try:
            # A hook gives up on a slow answer, as a cold database's first one can be.
            eventually(lambda: "I speak plainly." in terminal.start(), 60)
            operator.calibrate("Never force-push to a shared branch.")
            terminal.start()
            pushing = {"tool_name": "Bash", "tool_input": {"command": "git push --force"}}
            eventually(lambda: terminal.fire("PreToolUse", **pushing) or "force-push" in str(terminal.output), 60)
            terminal.prompt("Move the checkout to the new payment gateway")
            async with laptop.but(**connection.configured()[1].variables).mcp() as client:
                note = await tool(client, "remember", content="The gateway wants cents.")
                tunnel.cut()
                assert (await client.call_tool("recall", {})).content[0].text.startswith("SERVICE_UNAVAILABLE")
            assert operator.read(note["id"]).agent == "laptop"
            assert (terminal.edit("pay.py"), terminal.prompt("and then the refunds too")) == ("", "")
            tunnel.up = True
            terminal.fire(5, reason="exit")
            eventually(lambda: not files.spooled(connection.remote.folder))
            (handoff,) = operator.recall(kind="checkpoint", project="shop").results
            assert all(text in operator.read(handoff.id).model_dump_json() for text in ("gateway", "pay.py", "refunds"))
            there = laptop.but(**connection.configured()[1].variables | {"SUBSTRATE_AGENT": ""})
            there.json("quiet", "hints", "--project", "shop")
            report = there.json("report", "--project", "shop")
            assert report["pauses"]["total"] == 1 and report["quieted"][0]["project"] == "shop"
            assert (laptop.home.path / "quiet.json").exists()
            laptop.json("project", "ignore", folder)
            assert terminal.start() == ""
        finally:
            terminal.kill()
    laptop.json("disconnect", "claude-code", "--project", folder)
    assert not any(token.encode() in file.read_bytes() for file in laptop.home.path.rglob("*") if file.is_file())
    assert not list(laptop.home.path.rglob("service.lock")), "no service was started on the laptop"


def test_connecting_refuses_a_wrong_token_or_a_clear_text_address_and_can_go_local_again(
    serving, shell, fresh_shell, tmp_path
):
    def connect(*options, code=0, token=""):
        return fresh_shell.but(SUBSTRATE_TOKEN=token).json(
            "connect", "cursor", "--project", tmp_path, *options, code=code
        )

    assert connect("--remote", serving.url, code=1, token="sub_t0_00")["error"]["code"] == "UNAUTHORIZED"
    assert connect("--remote", "http://memory.example", "--dry-run", code=1)["error"]["code"] == "INSECURE_ADDRESS"
    assert not (tmp_path / ".cursor").exists()
    connect("--remote", serving.url, token=new_token(shell).token)
    connect()
    server = json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]["substrate"]
    assert server["env"]["SUBSTRATE_HOME"] == str(fresh_shell.home.path)
    assert not list(fresh_shell.home.path.rglob("remote.json"))


def test_two_services_keep_one_chain_share_tokens_and_say_when_the_database_is_down(serving, shell, neo4j, tmp_path):
    home, address = Home(tmp_path / "second"), urlsplit(neo4j[0])
    shutil.copytree(shell.home.keys, home.keys)
    made, neighbour = new_token(shell), new_token(stranger(shell))

    def write(n):
        with line((serving, second)[n % 2], made.token) as remote:
            return remote.tool("remember", content=f"Entry {n}.")["id"]

    with closing(Tunnel(address.hostname, address.port)) as tunnel:
        variables = {"SUBSTRATE_NEO4J_URI": f"neo4j://127.0.0.1:{tunnel.port}", "SUBSTRATE_NEO4J_PASSWORD": neo4j[1]}
        try:
            with Serving(home, SUBSTRATE_EMBEDDER="off", **variables) as second, browserless(second.url) as http:
                with ThreadPoolExecutor(8) as pool:
                    written = list(pool.map(write, range(16)))
                with line(serving, made.token) as one, line(second, made.token) as other:
                    again = one.tool("remember", content="Sent again.")
                    assert other.tool("remember", content="Sent again.")["id"] == again["id"]
                    assert len({other.tool("read", id=id)["session"] for id in written}) == 1
                    with shell.api(operator=True) as operator:
                        assert (len(operator.recall(limit=50).results), operator.verify().ok) == (17, True)
                        operator.revoke_token(made.id)
                    with refused("UNAUTHORIZED"):
                        other.tool("recall")
                tunnel.cut()
                down = http.post(
                    "/call", json={"operation": "recall", "arguments": {}}, headers=bearer(neighbour.token)
                )
                assert (down.status_code, down.json()["error"]["retryable"]) == (503, True)
                assert ("Retry-After" in down.headers, str(tunnel.port) in down.text) == (True, False)
                assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
                tunnel.up = True
                eventually(lambda: http.get("/readyz").status_code == 200)
        finally:
            launch.stop(home)
