"""One client, in a throwaway home, with an identity and a repository of its own."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.real_clients.programs import MARK, ROOT, URL, Program
from benchmarks.real_clients.stand_in import Call, StandIn, Step
from substrate import Substrate
from substrate.home.folder import Home

Results = dict[str, bool | str | None]
"""None is for what the client does not have, and a text for what is only measured."""
_SECONDS = 300


class Run:
    columns: tuple[str, ...] = ()
    """The names of its results."""

    def __init__(self, program: Program, clients: Path, folder: Path, home: Home) -> None:
        self.program, self.folder = program, folder
        self.user, self.repository = folder / "user", folder / "shop"
        self.mark = folder / "mark"
        self.model = StandIn(self.script(), program.asks_for_summary)
        self.identity = uuid.uuid4().hex
        paths = [clients / "node_modules/.bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.variables = {
            "PATH": os.pathsep.join(map(str, paths)),
            "PYTHONPATH": str(ROOT),
            "HOME": str(self.user),
            "SUBSTRATE_HOME": str(home.path),
            "SUBSTRATE_IDENTITY": self.identity,
            "_SUBSTRATE_HOOK_PATIENCE": "3",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), self.model.url),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
            **{name: value.replace(URL, self.model.url) for name, value in program.variables.items()},
        }

    def script(self) -> Iterator[Step]:
        raise NotImplementedError

    def converse(self, memory: Substrate) -> Results:
        raise NotImplementedError

    def files(self) -> dict[str, str]:
        """The user's own, from before we are connected."""
        return self.program.files

    def results(self) -> Results:
        try:
            self.prepare()
            with chdir(self.repository), Substrate(identity=self.identity, operator=True) as memory:
                return self.converse(memory)
        finally:
            self.model.shutdown()
            self.model.server_close()
            requests = [*self.model.requests, *self.model.subagents_requests, *map(json.dumps, self.model.asides)]
            (self.folder / "requests.jsonl").write_text("\n".join(requests), encoding="utf-8")

    def shell(self, command: str) -> Call:
        return Call(self.program.shell_tool, {self.program.shell_field: command} | self.program.shell_arguments)

    def prompt(self, text: str, options: list[str]) -> None:
        *command, last = self.program.command
        words = text.split() if self.program.takes_words else [text]
        # Its last word is either a subcommand or the option that takes the prompt.
        command = [*command, *options, last] if last.startswith("-") else [*command, last, *options]
        self.execute(*command, *words)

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
        for name, text in self.files().items():
            (self.user / name).parent.mkdir(parents=True, exist_ok=True)
            filled = text.replace(URL, self.model.url).replace(MARK, str(self.mark))
            (self.user / name).write_text(filled, encoding="utf-8")
        self.execute("git", "init", "-q")
        self.execute("git", "config", "user.name", "Ada")
        self.execute("git", "config", "user.email", "ada@example.com")
        self.execute("git", "commit", "-q", "--allow-empty", "-m", self.identity)
        for command in self.program.set_up:
            self.execute(*command)
