"""One turn in each real client, against a scripted model: python -m benchmarks.real_clients FOLDER [CLIENT ...]

The clients are installed from npm into FOLDER. Each run's home, requests and output stay in FOLDER/runs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from pathlib import Path

from benchmarks.harness import own_home, table
from benchmarks.real_clients.programs import PROGRAMS, URL, Program
from benchmarks.real_clients.stand_in import SUMMARY, Call, StandIn, Step
from substrate import Substrate
from substrate.briefing.prompts import HEADING
from substrate.home.folder import Home

TATTOO = "I find the cause before I change the code."
LATER_TATTOO = "I say what I have not checked."
HINT = "We mark a commit as version one only after the audit."
ORDER = "Ask Dana before you tag a release."
FACT = "The staging database is restored from a snapshot every night."
PROMPT = "Please mark this commit as version one."
REPLY = "The commit now bears the tag v1."
CHECKS = (
    *("briefing", "hint", "tool", "pause", "subagent", "compaction"),
    *("failure", "capture", "handoff", "once", "import", "undo"),
)
_SECONDS = 300


class Run:
    """One client, in a throwaway home, with an identity of its own."""

    def __init__(self, program: Program, clients: Path, folder: Path, home: Home) -> None:
        self.program, self.folder = program, folder
        self.user, self.repository = folder / "user", folder / "shop"
        self.tags: list[bool] = []
        self.model = StandIn(self._script(), program.asks_for_summary)
        self.identity = uuid.uuid4().hex
        paths = [clients / "node_modules/.bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.variables = {
            "PATH": os.pathsep.join(map(str, paths)),
            "HOME": str(self.user),
            "SUBSTRATE_HOME": str(home.path),
            "SUBSTRATE_IDENTITY": self.identity,
            "_SUBSTRATE_HOOK_PATIENCE": "3",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), self.model.url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
            **{name: value.replace(URL, self.model.url) for name, value in program.variables.items()},
        }

    def _script(self) -> Iterator[Step]:
        program = self.program

        def shell(command: str) -> Call:
            return Call(program.shell_tool, {program.shell_field: command} | program.shell_arguments)

        yield Call(program.recall_tool, {"query": "where does staging get its data"}, program.namespace)
        for _ in range(2):
            yield shell("git tag v1")
            self.tags.append((self.repository / ".git/refs/tags/v1").exists())
        if program.delegation:
            yield program.delegation
        # Only a briefing that is given after this can hold it.
        self.execute("substrate", "tattoo", "set", "candour", LATER_TATTOO, "--core")
        yield shell("make test")._replace(tokens=program.full_tokens or 1)
        yield shell("git status")
        yield shell("git log")
        yield REPLY

    def execute(self, *command: str) -> str:
        with (self.folder / "output.txt").open("a", encoding="utf-8") as log:
            print("$", *command, file=log, flush=True)
            done = subprocess.run(
                command,
                cwd=self.repository,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                timeout=_SECONDS,
            )
            log.write(done.stdout)
        done.check_returncode()
        return done.stdout

    def prepare(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.repository.mkdir(parents=True)
        self.user.mkdir()
        for name, text in self.program.files.items():
            (self.user / name).parent.mkdir(parents=True, exist_ok=True)
            (self.user / name).write_text(text.replace(URL, self.model.url), encoding="utf-8")
        self.execute("git", "init", "-q")
        author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        self.execute("git", *author, "commit", "-q", "--allow-empty", "-m", self.identity)
        for command in self.program.set_up:
            self.execute(*command)

    def converse(self) -> dict[str, bool | None]:
        with chdir(self.repository), Substrate(identity=self.identity, operator=True) as memory:
            memory.set_tattoo("craft", TATTOO, core=True)
            memory.calibrate(ORDER, when=["run git tag"])
            memory.remember(FACT)
            # No briefing holds a message, so only the prompt can bring it.
            memory.remember(HINT, kind="message")
            try:
                self.execute(*self.program.command, *(PROMPT.split() if self.program.takes_words else [PROMPT]))
            finally:
                requests = [*self.model.requests, *self.model.subagents_requests]
                (self.folder / "requests.jsonl").write_text("\n".join(requests), encoding="utf-8")
            return self._sent() | self._stored(memory) | {"undo": self._undo()}

    def _sent(self) -> dict[str, bool | None]:
        first, after_recall, after_pause, *_ = [*self.model.requests, "", "", ""]
        subagents = self.model.subagents_requests
        briefed_again = any(SUMMARY in sent and LATER_TATTOO in sent for sent in self.model.requests)
        return {
            "briefing": TATTOO in first,
            "hint": HEADING in after_recall and HINT in after_recall.partition(HEADING)[2][:200],
            "compaction": briefed_again if self.program.full_tokens else None,
            "subagent": any(TATTOO in sent for sent in subagents) if self.program.delegation else None,
            "tool": after_recall.count(FACT) > first.count(FACT),
            "pause": after_pause.count(ORDER) > after_recall.count(ORDER) and self.tags == [False, True],
            "once": first.count(TATTOO) == 1 and first.count('substrate__recall"') <= 1,
        }

    def _stored(self, memory: Substrate) -> dict[str, bool | None]:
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


def install(clients: Path, package: str) -> str:
    """Return its version."""
    manifest = clients / "node_modules" / package / "package.json"
    if not manifest.exists():
        subprocess.run(["npm", "install", "--prefix", clients, "--no-audit", "--no-fund", package], check=True)
    return str(json.loads(manifest.read_text(encoding="utf-8"))["version"])


def try_client(name: str, clients: Path, home: Home) -> list[str]:
    version = install(clients, PROGRAMS[name].package)
    run = Run(PROGRAMS[name], clients, clients / "runs" / name, home)
    try:
        run.prepare()
        results = run.converse()
    except subprocess.SubprocessError as error:
        print(f"{name} is untried: {error} See {run.folder}.", file=sys.stderr)
        return [name, version, *["untried"] * len(CHECKS)]
    finally:
        run.model.shutdown()
        run.model.server_close()
    if run.model.refused_hosts:
        print(f"{name} was kept from {', '.join(sorted(run.model.refused_hosts))}", file=sys.stderr)
    return [name, version, *({True: "yes", False: "NO", None: "-"}[results[check]] for check in CHECKS)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help=f"default: {', '.join(PROGRAMS)}")
    parser.add_argument("--home", type=Path, help="a scratch home whose service is running; default: a new one")
    options = parser.parse_args()
    if unknown := set(options.clients) - set(PROGRAMS):
        parser.error(f"there is no client {unknown.pop()}")
    with ExitStack() as stack:
        home = Home(options.home) if options.home else stack.enter_context(own_home())
        os.environ.update(SUBSTRATE_HOME=str(home.path), SUBSTRATE_PROJECT="")
        rows = [try_client(name, options.folder.resolve(), home) for name in options.clients or PROGRAMS]
    table(["client", "version", *CHECKS], rows)
    return any("NO" in row or "untried" in row for row in rows)


if __name__ == "__main__":
    sys.exit(main())
