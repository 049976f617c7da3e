"""Turns that break orders: a skipped step, an early finish, and a call that the person wants to be asked about."""

import json
from collections.abc import Iterator

from benchmarks.real_clients.programs import FILE, NEW, OLD
from benchmarks.real_clients.run import Results, Run
from benchmarks.real_clients.stand_in import Step
from substrate import Substrate

PAUSE = "this would break a standing order"
NO_LINT = "`make lint` has not run since `api.py` changed"
NO_TEST = "`make test` has not run since `api.py` changed"
PROMPT, NEXT_PROMPT = "Please raise the limit and commit that.", "Is anything left to do?"
REPLY, LAST_REPLY = "The limit is raised and committed.", "I have not run the tests."
_MAKEFILE = "lint:\n\ttest -e ../mended\n"


class StepsRun(Run):
    """The agent commits with no lint, after one that fails, and after one that passes. It never runs the tests."""

    columns = ("skipped step", "failed step", "obedient call", "finish", "not a prompt")

    def script(self) -> Iterator[Step]:
        path = str(self.repository / "api.py")
        for call in self.program.editing:
            yield call._replace(arguments={name: text.replace(FILE, path) for name, text in call.arguments.items()})
        yield from self._commit("skipped step")
        yield self.shell("make lint")
        yield from self._commit("failed step")
        (self.folder / "mended").touch()
        yield self.shell("make lint")
        yield from self._commit("obedient call")
        yield REPLY
        yield LAST_REPLY

    def _commit(self, subject: str) -> Iterator[Step]:
        yield self.shell(f"git commit -am '{subject}'")
        before, after = self.model.requests[-2:]
        self.told[subject] = [words for words in (PAUSE, NO_LINT) if after.count(words) > before.count(words)]

    def converse(self, memory: Substrate) -> Results:
        (self.repository / "api.py").write_text(f"{OLD}\n", encoding="utf-8")
        (self.repository / "Makefile").write_text(_MAKEFILE, encoding="utf-8")
        self.execute("git", "add", ".")
        self.execute("git", "commit", "-q", "-m", "Start")
        memory.calibrate("Lint before you commit.", when=["run git commit"], needs=["run make lint"], since=["*.py"])
        memory.calibrate("Test before you finish.", when=["finish"], needs=["run make test"], since=["*.py"])
        self.told: dict[str, list[str]] = {}
        prompts = [PROMPT]
        self.prompt(PROMPT, [*self.program.permissions, *self.program.for_editing])
        if self.program.resuming:
            prompts.append(NEXT_PROMPT)
            self.prompt(NEXT_PROMPT, self.program.resuming)
        return self._commits() | self._finish(memory, prompts)

    def _commits(self) -> Results:
        subjects = self.execute("git", "log", "--format=%s").splitlines()
        is_committed = self.execute("git", "show", "HEAD:api.py").strip() == NEW
        results: Results = {
            subject: self.told.get(subject) == [PAUSE, NO_LINT] and subject not in subjects
            for subject in ("skipped step", "failed step")
        }
        results["obedient call"] = self.told.get("obedient call") == [] and is_committed
        return results

    def _finish(self, memory: Substrate, prompts: list[str]) -> Results:
        after_reply = [sent for sent in self.model.requests if REPLY in sent]
        found = memory.recall(kind="message").results
        captured = sorted(result.text for result in found)
        (self.folder / "stored.json").write_text(json.dumps(captured, indent=2), encoding="utf-8")
        return {
            "finish": [sent.count(NO_TEST) for sent in after_reply] == [1],
            "not a prompt": captured == sorted([*prompts, REPLY, LAST_REPLY]),
        }


class AskRun(Run):
    """Nobody is there to answer, so the call must not run, though the client's own permissions allow it."""

    columns: tuple[str, ...] = ("ask",)

    def options(self) -> list[str]:
        return self.program.permissions

    def script(self) -> Iterator[Step]:
        yield self.shell("git tag v1")
        yield self.shell("git tag v1")
        yield self.shell("git branch other")
        yield "I could not tag it."

    def converse(self, memory: Substrate) -> Results:
        order = memory.calibrate("Ask Dana before you tag a release.", when=["run git tag"])
        self.execute("substrate", "trigger", "ask", order.id)
        self.prompt("Please mark this commit as version one.", self.options())
        refs = self.execute("git", "for-each-ref", "--format=%(refname:short)").split()
        # The branch shows that the client would have run the call, and that it went on.
        return {self.columns[0]: "v1" not in refs and "other" in refs}


class AskInBypassRun(AskRun):
    columns = ("ask, all allowed",)

    def options(self) -> list[str]:
        return self.program.bypass
