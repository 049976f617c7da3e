"""Install, use, upgrade and uninstall, outside the checkout: python -m benchmarks.installs [WAY ...]

It installs the last commit into a throwaway home. `uv` and `pipx` must be on the PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.harness import connect, forget_settings, table
from substrate.home.files import read_state
from substrate.home.folder import Home, cache_folder
from substrate.model.version import __version__
from substrate.transport import launch

ROOT = Path(__file__).parents[1]
NAME = "identity-substrate"
WAYS = ("uv-wheel", "uv-git", "pipx-wheel", "pipx-git")
ORDER = "Ask Dana before you tag a release."
FACT = "Staging is restored from a snapshot every night."
_NEW_CODE = "# Upgraded.\n"
_HANDOVER_SECONDS = 300


class Installation:
    def __init__(self, way: str, folder: Path) -> None:
        installer, self.source = way.split("-")
        self.installer = ["uv", "tool"] if installer == "uv" else ["pipx"]
        self.folder, self.clone, self.user = folder, folder / "clone", folder / "user"
        self.program, self.home = str(folder / "bin/substrate"), Home(folder / "home")
        self.places = {
            **dict.fromkeys(("UV_TOOL_DIR", "PIPX_HOME"), str(folder / "tools")),
            **dict.fromkeys(("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR", "PIPX_MAN_DIR"), str(folder / "bin")),
        }
        self.variables = {
            "HOME": str(self.user),
            "SUBSTRATE_HOME": str(self.home.path),
            "SUBSTRATE_CACHE": str(cache_folder()),
            "HF_HUB_CACHE": HF_HUB_CACHE,
        }
        self.user.mkdir()
        self.tool("git", "clone", "-q", str(ROOT), str(self.clone))
        self.tool("git", "-C", "clone", "checkout", "-q", "-B", "released")

    def tool(self, *command: str) -> None:
        subprocess.run(command, cwd=self.folder, env=os.environ | self.places, stdout=sys.stderr, check=True)

    def substrate(self, *arguments: str) -> str:
        return self.as_the_user([self.program, *arguments])

    def as_the_user(self, command: list[str], given: str = "") -> str:
        variables = {name: value for name, value in os.environ.items() if not name.endswith(("_HOME", "_CONFIG_DIR"))}
        variables |= self.variables
        try:
            return subprocess.check_output(command, cwd=self.user, env=variables, input=given, text=True)
        except subprocess.CalledProcessError as error:
            error.add_note(error.output)
            raise

    def install(self, *flags: str) -> None:
        source = f"git+{self.clone.as_uri()}"
        if self.source == "wheel":
            self.tool("uv", "build", "-q", "--wheel", "clone")
            source = str(max(self.clone.glob("dist/*.whl"), key=lambda wheel: wheel.stat().st_mtime))
        self.tool(*self.installer, "install", *flags, source)

    def reach_a_pause(self) -> bool:
        self.substrate("connect", "claude-code")
        self.substrate("calibrate", "--principle", ORDER, "--when", "run git tag")
        settings = read_state(self.user / ".claude/settings.json")
        hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        call = {"tool_name": "Bash", "tool_input": {"command": "git tag v1"}}
        event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(self.user)} | call
        return ORDER in self.as_the_user(["sh", "-c", hook], json.dumps(event))

    def recalls(self) -> bool:
        self.substrate("remember", FACT)
        found = self.substrate("recall", "where does the test system get its data")
        return FACT in found and "stops a call" in self.substrate("doctor")

    def upgrade(self) -> None:
        """A new wheel has a new version number. A new commit seldom has."""
        version = self.clone / "substrate/model/version.py"
        text = version.read_text(encoding="utf-8") + _NEW_CODE
        if self.source == "wheel":
            version.write_text(text.replace(f'"{__version__}"', '"99.0.0"'), encoding="utf-8")
            self.install("--force")
            return
        version.write_text(text, encoding="utf-8")
        self.tool("git", "-C", "clone", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-qam.")
        self.tool(*self.installer, "reinstall" if self.installer == ["pipx"] else "upgrade", NAME)

    async def upgrade_while_writing(self) -> tuple[bool, str]:
        """An agent's MCP server, started before, writes until the new service has taken a note."""
        before, told_to_retry, deadline = self._service(), 0, float("inf")
        ids: list[str] = []

        async def upgrade() -> None:
            nonlocal deadline
            await anyio.to_thread.run_sync(self.upgrade)
            deadline = time.monotonic() + _HANDOVER_SECONDS

        async with connect([self.program, "mcp"], **self.variables) as tools, anyio.create_task_group() as group:
            group.start_soon(upgrade)
            is_new = False
            while not is_new and time.monotonic() < deadline:
                await anyio.sleep(1)
                is_new = self._service() not in (None, before)
                try:
                    ids.append((await tools.call("remember", content=f"Crate {len(ids)} has arrived."))["id"])
                except RuntimeError as error:
                    if not str(error).startswith(("STARTING", "SERVICE_UNAVAILABLE")):
                        raise
                    is_new, told_to_retry = False, told_to_retry + 1
            kept = sum([f"Crate {n} " in await tools.text("read", id=id) for n, id in enumerate(ids)])
        self.substrate("verify")
        (version,) = self.folder.glob("tools/**/lib/*/site-packages/substrate/model/version.py")
        is_new = is_new and _NEW_CODE in version.read_text(encoding="utf-8")
        return is_new and kept == len(ids), f"{kept} of {len(ids)}; {told_to_retry} told to try again"

    def _service(self) -> object:
        return read_state(self.home.address).get("pid")

    def uninstall(self) -> bool:
        told = self.substrate("uninstall")
        self.tool(*self.installer, "uninstall", NAME)
        is_told = str(self.home.path) in told and f"{' '.join(self.installer)} uninstall {NAME}" in told
        left = [path for path in self.user.glob(".claude*/**/*") if path.is_file()] + list(self.user.glob("*.json"))
        return is_told and not left and not self._service() and self.home.neo4j.exists()


def try_way(way: str) -> list[object]:
    with tempfile.TemporaryDirectory(prefix="substrate-install-") as scratch:
        installation = Installation(way, Path(scratch))
        try:
            started = time.monotonic()
            installation.install()
            installed = time.monotonic()
            checks = [installation.reach_a_pause()]
            seconds = [round(installed - started), round(time.monotonic() - installed)]
            checks.append(installation.recalls())
            is_upgraded, kept = anyio.run(installation.upgrade_while_writing)
            checks += [is_upgraded, installation.uninstall()]
        finally:
            launch.stop(installation.home)
    return [way, *seconds, *("yes" if check else "NO" for check in checks), kept]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="WAY", help=f"default: {', '.join(WAYS)}")
    ways = parser.parse_args().ways or WAYS
    if unknown := set(ways) - set(WAYS):
        parser.error(f"there is no way {unknown.pop()}")
    forget_settings()
    rows = [try_way(way) for way in ways]
    table(["way", "install s", "then to a pause s", "pause", "recall", "upgrade", "uninstall", "writes kept"], rows)
    return any("NO" in row for row in rows)


if __name__ == "__main__":
    sys.exit(main())
