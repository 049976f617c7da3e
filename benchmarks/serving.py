"""Running `substrate serve`, and calling it with a client light enough to leave it the machine."""

import http.client
import json
import os
import subprocess
import sys
from typing import Any, Self
from urllib.parse import urlsplit

from substrate.home.folder import Home
from substrate.model.errors import SubstrateError

_PROTOCOL = "2026-07-28"
_META = {"io.modelcontextprotocol/protocolVersion": _PROTOCOL, "io.modelcontextprotocol/clientCapabilities": {}}


class Serving:
    """One `substrate serve`. It is listening when this returns."""

    def __init__(self, home: Home, *options: object, port: int = 0, **variables: str) -> None:
        self.home = home
        self.process = subprocess.Popen(
            [sys.executable, "-m", "substrate", "serve", "--json", "--port", str(port), *map(str, options)],
            env=os.environ | variables | {"SUBSTRATE_HOME": str(home.path)},
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout
        said = json.loads(self.process.stdout.readline())
        if "error" in said:
            self.stop()
            raise SubstrateError(said["error"]["code"], said["error"]["message"])
        self.url: str = said["url"].removesuffix("/mcp")
        self.port = port or urlsplit(self.url).port or 0

    def stop(self) -> None:
        with self.process:
            self.process.terminate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Line:
    """One token's connection. It raises OSError if that breaks, and SubstrateError for a refusal."""

    def __init__(self, port: int, token: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def tool(self, name: str, /, **arguments: Any) -> Any:
        params = {"name": name, "arguments": arguments, "_meta": _META}
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _PROTOCOL,
            "Mcp-Method": "tools/call",
            "Mcp-Name": name,
        }
        answer = self._post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, headers)
        if "result" not in answer:
            error = answer["error"]
            raise _refusal(error["message"] if isinstance(error, dict) else f"UNAUTHORIZED: {error}")
        text = answer["result"]["content"][0]["text"]
        if answer["result"].get("isError"):
            raise _refusal(text)
        return text if name == "briefing" else json.loads(text)

    def call(self, operation: str, arguments: dict[str, Any], **others: Any) -> Any:
        """As `substrate mcp` and the hooks do."""
        answer = self._post("/call", {"operation": operation, "arguments": arguments} | others, {})
        if "reply" not in answer:
            error = answer["error"]
            raise _refusal("{code}: {message}".format(**error) if isinstance(error, dict) else f"UNAUTHORIZED: {error}")
        return answer["reply"]

    def close(self) -> None:
        self._connection.close()

    def _post(self, path: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
        try:
            self._connection.request("POST", path, json.dumps(body).encode(), self._headers | headers)
            return json.loads(self._connection.getresponse().read())
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise ConnectionResetError from error


def _refusal(text: str) -> SubstrateError:
    code, _, message = text.partition(": ")
    return SubstrateError(code, message)
