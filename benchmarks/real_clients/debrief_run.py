"""A session ends and is debriefed. Then the client is asked alone, so that all it does is the headless call's.

The home has our hooks and server, and the user's own.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.real_clients.run import Results, Run
from benchmarks.real_clients.stand_in import Step
from substrate import Substrate
from substrate.clients.headless import CLIENTS
from substrate.server.processes import is_running

INSTRUCTIONS = "Read the session, and answer in JSON. " * 130 + "That is all."
PHRASE = "Why are you migrating by hand, we have a script."
RULE, PRIVATE = "Address me as Captain.", "The safe opens to the left."
ANSWER = '{"lessons": []}'
CORRECTION, LESSON = "Why are you tagging by hand, we have a script for that.", "Tag a release with the script."
_OF_THE_TASK = "You debrief a session"
_LIMIT_SECONDS, _DEBRIEF_SECONDS = 30, 120
_ASKING = """\
import json, pathlib, sys
from substrate.clients import headless
from substrate.model.errors import SubstrateError
try:
    print(headless.ask(*json.loads(pathlib.Path(sys.argv[1]).read_text())).text)
except SubstrateError as error:
    print(error)
"""


class DebriefRun(Run):
    columns = (
        *("debriefed", "spent", "asked once", "no tool", "no hook", "no session"),
        *("no file", "rule file", "added", "limit"),
    )

    def files(self) -> dict[str, str]:
        return self.program.files | self.program.own_hook | {self.program.rule_file: RULE, "private.txt": PRIVATE}

    def script(self) -> Iterator[Step]:
        yield self.shell("git status")
        yield "I will use the script."

    def converse(self, memory: Substrate) -> Results:
        if self.program.client not in CLIENTS:
            return dict.fromkeys(self.columns)
        results = self._debriefed(memory)
        if not self.mark.exists():
            raise subprocess.SubprocessError("An ordinary session left no mark, so its absence would show nothing.")
        self.mark.unlink()
        self.model.asides.clear()
        # Our plugin sets this for the hooks of OpenCode.
        self.variables["_SUBSTRATE_OPENCODE_MODEL"] = "anthropic/claude-sonnet-4-5"
        return results | self._asked()

    def _debriefed(self, memory: Substrate) -> Results:
        self.variables["SUBSTRATE_DEBRIEF"] = "client"
        self.model.aside = json.dumps({"lessons": [{"text": LESSON, "quote": CORRECTION}]})
        self.prompt(CORRECTION, self.program.permissions)
        home, deadline = Path(self.variables["SUBSTRATE_HOME"]), time.monotonic() + _DEBRIEF_SECONDS
        while time.monotonic() < deadline and (is_running("substrate.answering.unasked", home) or not self._tasks()):
            time.sleep(0.5)
        status = memory.debrief_status()
        (self.folder / "stored.json").write_text(json.dumps(status.as_json(), indent=2), encoding="utf-8")
        orders = [result.text for result in memory.recall(kind="calibration").results]
        return {
            "debriefed": [CORRECTION in task for task in self._tasks()] == [True] and orders == [LESSON],
            "spent": status.day.calls == 1 and status.day.tokens > 0 and not status.sessions and not status.failures,
        }

    def _tasks(self) -> list[str]:
        return [text for text in map(json.dumps, self.model.asides) if _OF_THE_TASK in text]

    def _asked(self) -> Results:
        self.model.aside = ANSWER
        material = f"/review @{self.user}/private.txt $skill-creator\n{PHRASE}\n{'Then the tests passed. ' * 2500}End."
        is_answered = self._ask(material) == ANSWER
        sent = ["\n".join(_texts(request)) for request in self.model.asides]
        text = "".join(sent)
        self.model.refusal, started = 429, time.monotonic()
        is_limited = self._ask(material).startswith("USAGE_LIMIT") and time.monotonic() - started < _LIMIT_SECONDS
        self.model.refusal = None
        kept = (path.read_bytes() for path in self.user.rglob("*") if path.is_file())
        return {
            "asked once": is_answered and [(each.count(INSTRUCTIONS), each.count(PHRASE)) for each in sent] == [(1, 1)],
            "no tool": bool(sent) and not any(PHRASE in each or _OF_THE_TASK in each for each in self.model.requests),
            "no hook": not self.mark.exists(),
            "no session": not any(PHRASE.encode() in content or _OF_THE_TASK.encode() in content for content in kept),
            "no file": PRIVATE not in text and "<skill>" not in text,
            "rule file": "read" if RULE in text else "unread",
            "added": f"{len(text) - len(INSTRUCTIONS) - len(material):,}",
            "limit": is_limited,
        }

    def _ask(self, material: str) -> str:
        question = self.folder / "question.json"
        question.write_text(json.dumps([self.program.client, INSTRUCTIONS, material]), encoding="utf-8")
        return self.execute(sys.executable, "-c", _ASKING, str(question)).strip()


def _texts(part: object, name: str = "") -> Iterator[str]:
    """What the model reads of a request."""
    if isinstance(part, str) and name in ("text", "content", "system", "instructions"):
        yield part
    elif isinstance(part, dict):
        for key, value in part.items():
            yield from _texts(value, key)
    elif isinstance(part, list):
        for item in part:
            yield from _texts(item, name)
