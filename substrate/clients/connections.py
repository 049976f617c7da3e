"""Connecting a client, and undoing it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from substrate.clients.config_files import ConfigFile
from substrate.clients.dialect import Dialect, dialect
from substrate.model.errors import SubstrateError
from substrate.runtime.home import Home
from substrate.runtime.home_path import read_state, write_private
from substrate.runtime.remote import FILE, FOLDER, Remote, find_remote

SERVER = "substrate"


@dataclass(frozen=True)
class Connection:
    home: Home
    client: Dialect
    project: str | None
    remote: Remote | None = None

    def connect(self, *, dry_run: bool) -> list[ConfigFile]:
        """Return the files that change. All are parsed before any is written."""
        files = self._files()
        if hooks := files.get(self.client.hooks_file(self.project)):
            self._add_hooks(hooks)
        servers = self._servers(files)
        if SERVER in servers and not _is_our_server(servers[SERVER]):
            raise files[self.client.mcp_file(self.project)].refusal(f"has another server called {SERVER}")
        # Whatever else the user has set on our entry stays.
        entry = servers.setdefault(SERVER, {})
        variables = dict(entry.get("env", {}))
        if self._registry().get(self._name, {}).get("remote"):
            variables.pop("SUBSTRATE_HOME", None)
        entry.update(self._server() | {"env": variables | self._server()["env"]})
        changed = [file for file in files.values() if file.changed]
        if not dry_run:
            known = self._registry()
            originals = {str(f.path): f.original for f in changed} | known.get(self._name, {}).get("originals", {})
            entry = {"client": self.client.name, "project": self.project, "originals": originals}
            if remote := self.remote:
                self.home.create()
                write_private(os.path.join(remote.folder, FILE), json.dumps({"url": remote.url, "token": remote.token}))
                entry["remote"] = remote.folder
            self._save_registry(known | {self._name: entry})
            for file in changed:
                file.save()
        return changed

    def disconnect(self, *, dry_run: bool) -> list[ConfigFile]:
        files, known = self._files(), self._registry()
        originals = known.pop(self._name, {}).get("originals", {})
        for file in files.values():
            self._remove_ours(file, file.parse(originals.get(str(file.path))))
        changed = [file for file in files.values() if file.changed]
        for file in changed if not dry_run else ():
            original = originals.get(str(file.path), "")
            if original is None and dict(file.data) in ({}, self.client.hooks_skeleton()):
                file.path.unlink()
            elif original and dict(file.data) in (
                dict(was := file.parse(original)),
                self.client.hooks_skeleton() | dict(was),
            ):
                file.save(original)
            else:
                file.save()
        if not dry_run and self.home.connections.exists():
            self._save_registry(known)
        return changed

    def configured(self) -> tuple[dict[str, str], dict[str, Any] | None]:
        """Our command for each event, and our server, as the client's files have them now."""
        files = self._files()
        hooks = files.get(self.client.hooks_file(self.project))
        commands = {
            event: hook["command"]
            for event, entries in (hooks.table("hooks") if hooks else {}).items()
            for entry in entries
            for hook in _hooks_in(entry)
            if self._is_our_hook(hook)
        }
        return commands, self._servers(files).get(SERVER)

    def _files(self) -> dict[str | None, ConfigFile]:
        if not self.client.mcp_file(self.project):
            raise SubstrateError(
                "INVALID_ARGUMENT", f"{self.client.name} has no settings for one project; leave out --project"
            )
        paths = (self.client.hooks_file(self.project), self.client.mcp_file(self.project))
        return {path: ConfigFile(Path(path)) for path in paths if path}

    def _servers(self, files: dict[str | None, ConfigFile]) -> Any:
        file = files[self.client.mcp_file(self.project)]
        return file.table(_servers_key(file))

    def _add_hooks(self, file: ConfigFile) -> None:
        for name, value in self.client.hooks_skeleton().items():
            file.data.setdefault(name, value)
        table = file.table("hooks")
        for event, moment in self.client.events:
            entries, ours = table.setdefault(event, []), self.client.hook_entry(self._hook_command(), moment)
            if not isinstance(entries, list):
                raise file.refusal(f"has a hooks.{event} that is not a list")
            if ours not in entries:
                table[event] = [*self._without_our_hooks(entries), ours]

    def _remove_ours(self, file: ConfigFile, original: Any) -> None:
        """A container that is left empty goes too, unless it was there before."""
        hooks, key = file.data.get("hooks"), _servers_key(file)
        for event, entries in list(hooks.items()) if isinstance(hooks, dict) else ():
            if isinstance(entries, list) and (others := self._without_our_hooks(entries)) != entries:
                file.data["hooks"][event] = others
                if not others and event not in original.get("hooks", {}):
                    del file.data["hooks"][event]
        if key in file.data and _is_our_server(file.table(key).get(SERVER)):
            del file.data[key][SERVER]
        for name in ("hooks", key) if file.changed else ():
            if file.data.get(name) == {} and name not in original:
                del file.data[name]

    def _without_our_hooks(self, entries: list[Any]) -> list[Any]:
        kept = []
        for entry in entries:
            others = [hook for hook in _hooks_in(entry) if not self._is_our_hook(hook)]
            if others == _hooks_in(entry):
                kept.append(entry)
            elif others:
                kept.append(entry | {"hooks": others})
        return kept

    def _is_our_hook(self, hook: object) -> bool:
        pattern = rf"substrate(\.exe)?['\"]? hook {self.client.name}\b"
        return isinstance(hook, dict) and bool(re.search(pattern, str(hook.get("command"))))

    def _chosen(self) -> dict[str, str]:
        """Clients pass on little of the environment, so these are written into their files."""
        if self.remote:
            return {"home": self.remote.folder}
        home = (
            {"home": str(self.home.path)} if os.environ.get("SUBSTRATE_HOME") or os.environ.get("XDG_DATA_HOME") else {}
        )
        return home | ({"identity": identity} if (identity := os.environ.get("SUBSTRATE_IDENTITY")) else {})

    def _hook_command(self) -> str:
        words = [*_program(), "hook", self.client.name, *(w for n, v in self._chosen().items() for w in (f"--{n}", v))]
        return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)

    def _server(self) -> dict[str, Any]:
        command, *arguments = _program()
        variables = {f"SUBSTRATE_{n.upper()}": v for n, v in ({"agent": self.client.name} | self._chosen()).items()}
        return {"command": command, "args": [*arguments, "mcp"], "env": variables}

    @property
    def _name(self) -> str:
        return f"{self.client.name} {self.project or ''}".strip()

    def _registry(self) -> dict[str, Any]:
        return read_state(self.home.connections)

    def _save_registry(self, known: dict[str, Any]) -> None:
        """A token that no connection uses any more is not kept."""
        unused = {entry.get("remote") for entry in self._registry().values()}
        unused -= {entry.get("remote") for entry in known.values()}
        self.home.create()
        write_private(self.home.connections, json.dumps(known, indent=2))
        for folder in (self.home.path / FOLDER).glob("*"):
            if str(folder) in unused:
                shutil.rmtree(folder, ignore_errors=True)


def connections(home: Home) -> list[Connection]:
    return [
        Connection(
            home, dialect(known["client"]), known["project"], known.get("remote") and find_remote(known["remote"])
        )
        for known in read_state(home.connections).values()
    ]


def _program() -> list[str]:
    script = Path(sys.executable).with_name("substrate.exe" if sys.platform == "win32" else "substrate")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "substrate"]


def _servers_key(file: ConfigFile) -> str:
    return "mcp_servers" if file.path.suffix == ".toml" else "mcpServers"


def _hooks_in(entry: object) -> list[Any]:
    return entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]


def _is_our_server(server: Any) -> bool:
    words = [server.get("command"), *server.get("args", [])] if isinstance(server, dict) else []
    return len(words) > 1 and words[-1] == "mcp" and "substrate" in str(words[-2])
