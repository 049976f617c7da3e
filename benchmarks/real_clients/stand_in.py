"""A scripted model on loopback. It speaks Anthropic's Messages, OpenAI's Responses and Gemini's API."""

import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]


class Call(NamedTuple):
    tool: str
    arguments: Json
    namespace: str | None = None
    tokens: int = 1
    """How full the context is said to be, so that a client can be made to compact it."""
    is_freeform: bool = False
    """Its one argument, `input`, is sent as plain text."""


Step = Call | str
SUMMARY = "<state_snapshot>A commit was tagged.</state_snapshot>"
ERRAND = "Count the tags, and report their number."
_REFUSALS = {
    401: {"type": "authentication_error", "status": "UNAUTHENTICATED", "message": "Who are you?"},
    429: {"type": "rate_limit_error", "status": "RESOURCE_EXHAUSTED", "message": "Rate limit reached."},
}


class StandIn(ThreadingHTTPServer):
    """Each request that offers tools gets the script's next step. Any other, as for a title, gets a summary.

    It is the clients' proxy too, and forwards nothing.
    """

    daemon_threads = True

    def __init__(self, script: Iterator[Step], asks_for_summary: str | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[str] = []
        self.subagents_requests: list[str] = []
        self.asides: list[Json] = []
        """The requests that offered no tool."""
        self.aside = SUMMARY
        self.refusal: int | None = None
        """The HTTP status with which every request is turned away."""
        self.refused_hosts: set[str] = set()
        self._script, self._asks_for_summary, self._lock = script, asks_for_summary, threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def step(self, request: Json) -> tuple[Step, str]:
        """And an id for it."""
        if not offers_tools(request):
            self.asides.append(request)
            return self.aside, "aside"
        text = json.dumps(request, ensure_ascii=False)
        if self._asks_for_summary and self._asks_for_summary in text:
            return SUMMARY, "aside"
        # The main agent's requests hold the errand too, but beside its own calls or their summary.
        if ERRAND in text and not re.search(r"_step\d|<state_snapshot>", text):
            self.subagents_requests.append(text)
            return "There is one.", "errand"
        with self._lock:
            self.requests.append(text)
            return next(self._script, "There is nothing more."), f"step{len(self.requests)}"


def offers_tools(request: Json) -> bool:
    """Codex may list them among its input."""
    return bool(request.get("tools")) or any(item.get("tools") for item in request.get("input", ()))


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_CONNECT(self) -> None:
        self.server.refused_hosts.add(self.path)
        self.send_error(403)

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if status := self.server.refusal:
            self.server.asides.append(request)
            self._begin("application/json", status)
            self.wfile.write(json.dumps({"type": "error", "error": {"code": status} | _REFUSALS[status]}).encode())
            return
        if path.startswith("/") and path.endswith(":generateContent"):
            self._begin("application/json")
            self.wfile.write(json.dumps(next(_gemini(SUMMARY, "aside"))).encode())
            return
        formats = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
        events = next((events for ending, events in formats.items() if path.endswith(ending)), None)
        if not events or not path.startswith("/"):
            self.send_error(404)
            return
        self._begin("text/event-stream")
        for event in events(*self.server.step(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _begin(self, content_type: str, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def _tokens(step: Step) -> int:
    return step.tokens if isinstance(step, Call) else 1


def _anthropic(step: Step, id: str) -> Iterator[Json]:
    usage = {"input_tokens": _tokens(step), "output_tokens": 1}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "stand-in", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": step}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(step, Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason, "stop_sequence": None}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(step: Step, id: str) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    if isinstance(step, Call) and step.is_freeform:
        item = {"type": "custom_tool_call", "call_id": f"call_{id}", "name": step.tool} | step.arguments
    elif isinstance(step, Call):
        item = {"type": "function_call", "call_id": f"call_{id}", "name": step.tool, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    yield {"type": "response.created", "response": {"id": f"resp_{id}"}}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": _tokens(step), "output_tokens": 1, "total_tokens": _tokens(step) + 1}
    yield {"type": "response.completed", "response": {"id": f"resp_{id}", "usage": usage}}


def _gemini(step: Step, id: str) -> Iterator[Json]:
    part: Json = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": _tokens(step), "totalTokenCount": _tokens(step) + 1}
    yield {"candidates": [candidate], "usageMetadata": usage}
