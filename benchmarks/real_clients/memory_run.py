"""A turn that meets the briefing, the tools, a pause, a subagent and a compaction, and is then captured."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import write_chat
from benchmarks.real_clients.run import Results, Run
from benchmarks.real_clients.stand_in import SUMMARY, Call, Step
from substrate import Substrate
from substrate.model import headings

TATTOO = "I find the cause before I change the code."
LATER_TATTOO = "I say what I have not checked."
HINT = "We mark a commit as version one only after the audit."
ORDER = "Ask Dana before you tag a release."
FACT = "The staging database is restored from a snapshot every night."
PROMPT = "Please mark this commit as version one."
REPLY = "The commit now bears the tag v1."


class MemoryRun(Run):
    columns = (
        *("briefing", "hint", "tool", "pause", "subagent", "compaction"),
        *("failure", "capture", "handoff", "once", "import", "undo"),
    )

    def script(self) -> Iterator[Step]:
        program = self.program

        yield Call(program.recall_tool, {"query": "where does staging get its data"}, program.namespace)
        for _ in range(2):
            yield self.shell("git tag v1")
            self.tags.append((self.repository / ".git/refs/tags/v1").exists())
        if program.delegation:
            yield program.delegation
        # Only a briefing that is given after this can hold it.
        self.execute("substrate", "tattoo", "set", "candour", LATER_TATTOO, "--core")
        yield self.shell("make test")._replace(tokens=program.full_tokens or 1)
        yield self.shell("git status")
        yield self.shell("git log")
        yield REPLY

    def converse(self, memory: Substrate) -> Results:
        memory.set_tattoo("craft", TATTOO, core=True)
        memory.calibrate(ORDER, when=["run git tag"])
        memory.remember(FACT)
        # No briefing holds a message, so only the prompt can bring it.
        said = {"thread": "earlier", "author": "user", "at": "2026-01-05T10:00:00Z", "text": HINT}
        memory.import_path(write_chat(self.folder / "earlier.jsonl", [said]))
        self.tags: list[bool] = []
        self.prompt(PROMPT, self.program.permissions)
        return self._sent() | self._stored(memory) | {"undo": self._undo()}

    def _sent(self) -> Results:
        first, after_recall, after_pause, *_ = [*self.model.requests, "", "", ""]
        subagents = self.model.subagents_requests
        briefed_again = any(SUMMARY in sent and LATER_TATTOO in sent for sent in self.model.requests)
        return {
            "briefing": TATTOO in first,
            "hint": headings.HINTS in after_recall and HINT in after_recall.partition(headings.HINTS)[2][:200],
            "compaction": briefed_again if self.program.full_tokens else None,
            "subagent": any(TATTOO in sent for sent in subagents) if self.program.delegation else None,
            "tool": after_recall.count(FACT) > first.count(FACT),
            "pause": after_pause.count(ORDER) > after_recall.count(ORDER) and self.tags == [False, True],
            "once": first.count(TATTOO) == 1 and first.count('substrate__recall"') <= 1,
        }

    def _stored(self, memory: Substrate) -> Results:
        def messages() -> list[str]:
            return sorted(result.text for result in memory.recall(kind="message").results if result.text != HINT)

        captured = messages()
        handoffs = [memory.read(result.id).as_json() for result in memory.recall(kind="checkpoint").results]
        (self.folder / "stored.json").write_text(json.dumps([captured, handoffs], indent=2), encoding="utf-8")
        is_known = None
        if self.program.transcripts:
            imported = memory.import_path(self.user / self.program.transcripts)
            is_known = not imported.rejected and [messages().count(said) for said in (PROMPT, REPLY)] == [1, 1]
        return {
            "capture": captured == sorted([PROMPT, REPLY]),
            "failure": "failed (make test)" in str(handoffs),
            "handoff": any(PROMPT in str(handoff) and handoff["details"].get("final") for handoff in handoffs),
            "import": is_known,
        }

    def _undo(self) -> bool:
        connects = [command for command in self.program.set_up if command[:2] == ["substrate", "connect"]]
        changed = [
            Path(change["path"])
            for *_, client in connects
            for change in json.loads(self.execute("substrate", "disconnect", client, "--json"))["changes"]
        ]
        program = str(Path(sys.executable).with_name("substrate"))
        return not any(path.exists() and program in path.read_text(encoding="utf-8") for path in changed)
