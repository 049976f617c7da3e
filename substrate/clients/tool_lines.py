"""One line for a tool call. It names the tool, the program and the files, and never an argument or an output."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHANGING = ("write", "edit", "replace", "patch", "delete", "create")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "target_file")
_PATCH_MARKS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_WITH_VERBS = ("git", "npm", "pnpm", "yarn", "cargo", "go", "docker", "kubectl", "make", "uv", "pip")


def describe_tool(event: "dict[str, Any]", folder: str) -> tuple[str, list[str]]:
    name, given = str(event.get("tool_name") or "tool")[:60], event.get("tool_input")
    arguments = given if isinstance(given, dict) else {"command": given}
    command = arguments.get("command") or arguments.get("input") or arguments.get("patch") or ""
    command = " ".join(map(str, command)) if isinstance(command, list) else str(command)
    paths = [str(arguments[key]) for key in _PATH_KEYS if isinstance(arguments.get(key), str)][:1]
    patched = [line.partition(": ")[2] for line in command.splitlines() if line.startswith(_PATCH_MARKS)]
    files = [_relative(path, folder) for path in [*paths, *patched][:50] if path.strip()]
    changed = patched or (any(word in name.lower() for word in _CHANGING) and not name.startswith("mcp"))
    return f"{name} {', '.join(files[:3]) or _program(command)}".strip(), files if changed else []


def _relative(path: str, folder: str) -> str:
    return path.strip().removeprefix(folder + os.sep)[-300:]


def _program(command: str) -> str:
    # A leading variable may hold a secret, spaces and all, so nothing after one is trusted.
    first, second, *_ = [*command[:200].split(), "", ""]
    program = os.path.basename(first)
    if "=" in first or len(program) > 20 or not program.replace("-", "").replace(".", "").isalnum():
        return ""
    return f"{program} {second}" if program in _WITH_VERBS and second.isalpha() and len(second) < 12 else program
