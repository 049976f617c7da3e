import json
import os
import subprocess
import sys

import anyio
import pytest
from filelock import FileLock

from benchmarks.serving import Serving
from substrate.operations import OPERATIONS
from tests.support import COMMAND, tool
from tests.web import bearer, browserless, new_token

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_agent_writes_and_reads_under_its_clients_name(shell, mode):
    async with shell.mcp("editor", mode=mode) as client:
        stored = await tool(client, "remember", content="Größe 大小", tags='["a"]', importance="7", title=None)
        assert list(stored) == ["id"]
        assert (await tool(client, "read", id=stored["id"]))["agent"] == "editor"
        (result,) = (await tool(client, "recall", query="大小"))["results"]
        assert list(result) == ["id", "kind", "title", "text", "at", "score"]
        briefing = (await client.call_tool("briefing", {})).content[0].text
        assert "Größe 大小" in briefing
        assert (await client.read_resource("substrate://briefing")).contents[0].text == briefing
        assert (await client.get_prompt("briefing")).messages[0].content.text == briefing


async def test_a_refusal_is_a_tool_error_that_starts_with_its_code(shell):
    async with shell.mcp() as client:
        for name, arguments, start in [
            ("remember", {"content": "x", "colour": "red"}, "INVALID_ARGUMENT: colour"),
            ("read", {"id": "abcdef12"}, "NOT_FOUND: "),
            ("set_tattoo", {"name": "n", "content": "c"}, "UNKNOWN_TOOL: "),
        ]:
            result = await client.call_tool(name, arguments)
            assert (result.is_error, result.content[0].text[: len(start)]) == (True, start)


async def test_tools_are_listed_plainly_while_first_run_set_up_is_stuck(fresh_shell, tmp_path):
    from substrate.server.jars import NEO4J_VERSION

    # Holding the download's lock keeps the service at that step for as long as the test likes.
    with FileLock(tmp_path / "cache" / f"neo4j-{NEO4J_VERSION}" / "download.lock"):
        shell = fresh_shell.but(SUBSTRATE_CACHE=str(tmp_path / "cache"), SUBSTRATE_EMBEDDER="off")
        async with shell.mcp() as client:
            listed = (await client.list_tools()).model_dump(by_alias=True, exclude_none=True)["tools"]
            result = await client.call_tool("remember", {"content": "Too early."})
        shell.json("down")
    assert result.is_error
    assert result.content[0].text == "STARTING: downloading Neo4j; nothing was stored, try again in a moment"
    assert [t["name"] for t in listed] == [name for name, operation in OPERATIONS.items() if operation.face == "tool"]
    text = json.dumps(listed)
    assert len(listed) <= 16
    assert len(text) <= 16_500
    assert not any(word in text for word in ("anyOf", "$ref", "outputSchema"))
    fields = [field for t in listed for field in t["inputSchema"]["properties"].values()]
    assert all("items" in field for field in fields if field["type"] == "array")


async def test_eight_clients_writing_at_once_lose_nothing(shell):
    acknowledged = []

    async def write(n):
        async with shell.mcp(f"client{n}") as client:
            for turn in range(10):
                acknowledged.append((await tool(client, "remember", content=f"Client {n}, turn {turn}."))["id"])

    async with anyio.create_task_group() as group:
        for n in range(8):
            group.start_soon(write, n)
    assert len(set(acknowledged)) == 80
    assert {result["id"] for result in shell.json("list", "--limit", 100)["results"]} == set(acknowledged)
    assert shell.json("verify")["ok"]


CUT = "Whole 🙂, cut \ud83d, the other half \ude42, and typed out \\ud83d."
MENDED = "Whole 🙂, cut \ufffd, the other half \ufffd, and typed out \\ud83d."
REMEMBER_CUT = {
    "jsonrpc": "2.0",
    "id": 2,
    "method": "tools/call",
    "params": {"name": "remember", "arguments": {"content": CUT}},
}


def stored_by(shell, answer):
    assert "result" in answer, answer
    return shell.json("show", json.loads(answer["result"]["content"][0]["text"])["id"])["content"]


def test_half_an_emoji_is_stored_as_a_replacement_character_over_stdio(shell):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "mcp"], env=shell.environment, **pipes) as server:
        for message in ({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}, REMEMBER_CUT):
            print(json.dumps(message), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
    assert stored_by(shell, answer) == MENDED


def test_the_server_ends_quietly_when_its_client_has_gone(shell):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([COMMAND, "mcp"], env=shell.environment, text=True, **pipes) as server:
        server.stdout.close()
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin)
        server.stdin.close()
        assert (server.stderr.read(), server.wait()) == ("", 0)


async def test_a_call_while_an_installer_has_taken_the_code_away_is_told_to_try_again(shell, tmp_path):
    gone = tmp_path / "gone"
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "class Installer:\n"
        "    def find_spec(name, *_):\n"
        f"        if name.startswith('substrate.') and os.path.exists({str(gone)!r}):\n"
        "            raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, Installer)\n",
        encoding="utf-8",
    )
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    async with shell.but(PYTHONPATH=path, CLAUDE_PROJECT_DIR=str(tmp_path)).mcp("ada") as client:
        gone.touch()
        refusal = await client.call_tool("remember", {"content": "The crate has arrived."})
        gone.unlink()
        assert refusal.content[0].text.startswith("SERVICE_UNAVAILABLE: Identity Substrate is being reinstalled")
        assert await tool(client, "remember", content="The crate has arrived.")


def test_half_an_emoji_is_stored_as_a_replacement_character_over_http(shell):
    body = json.dumps(REMEMBER_CUT).encode()
    with Serving(shell.home) as serving, browserless(serving.url) as http:
        headers = bearer(new_token(shell).token) | {"Content-Type": "application/json"}
        answer = http.post("/mcp", content=(bytes([byte]) for byte in body), headers=headers).json()
    assert stored_by(shell, answer) == MENDED


async def test_claude_code_writes_as_itself_through_copilots_entry_in_a_project(shell):
    for name, agent in (("claude-code", "claude-code"), ("Visual Studio Code", "copilot")):
        async with shell.but(SUBSTRATE_AGENT="copilot").mcp(name) as client:
            stored = await tool(client, "remember", content=f"Written from {name}.")
        assert shell.json("show", stored["id"])["agent"] == agent
