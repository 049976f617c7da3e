"""Small transcripts in each client's form."""

import json
import re
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 4, 12, tzinfo=UTC)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
    subprocess.run(command, check=True, capture_output=True)


def repository(folder, rules=None, origin=None):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    if rules:
        (folder / "CLAUDE.md").write_text("# Rules\n\n" + "".join(f"- {rule}\n" for rule in rules))
    if origin:
        git(folder, "remote", "add", "origin", origin)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", f"Begin {folder.name}")
    return folder


class Claude:
    """A session of Claude Code. Each row comes ten seconds after the last."""

    def __init__(self, folder, start=0, branch="main"):
        self.id, self.rows, self.began_in = str(uuid.uuid4()), [], folder
        self.folder, self.seconds, self.branch = folder, start, branch

    def row(self, type, content=None, **fields):
        self.seconds += 10
        row = {"type": type, "uuid": str(uuid.uuid4()), "timestamp": at(self.seconds), "sessionId": self.id}
        row |= {"cwd": str(self.folder), "gitBranch": self.branch, "isSidechain": False}
        self.rows.append(row | ({"message": {"role": type, "content": content}} if content else {}) | fields)
        return self

    def call(self, tool, input, output="ok", error=False):
        id = f"toolu_{uuid.uuid4().hex}"
        self.row("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": input}])
        return self.row("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": error}])

    def run(self, *commands, **result):
        for command in commands:
            self.call("Bash", {"command": command}, **result)
        return self

    def edit(self, path):
        return self.call("Edit", {"file_path": f"{self.folder}/{path}", "old_string": "a", "new_string": "b"})

    def say(self, prompt):
        return self.row("user", prompt)

    def reply(self, text):
        return self.row("assistant", [{"type": "text", "text": text}])

    def save(self, clients):
        project = re.sub(r"[^A-Za-z0-9]", "-", str(self.began_in))
        return write(clients / ".claude" / "projects" / project / f"{self.id}.jsonl", self.rows)


class Codex:
    def __init__(self, folder, start=0, **meta):
        self.id, self.rows, self.seconds = str(uuid.uuid4()), [], start
        self.row("session_meta", **{"id": self.id, "cwd": str(folder), "git": {"branch": "main"}} | meta)

    def row(self, kind, /, **payload):
        self.seconds += 10
        self.rows.append({"timestamp": at(self.seconds), "type": kind, "payload": payload})
        return self

    def call(self, name, arguments, output):
        id = f"call_{uuid.uuid4().hex}"
        if isinstance(arguments, str):
            self.row("response_item", type="custom_tool_call", name=name, input=arguments, call_id=id)
            return self.row("response_item", type="custom_tool_call_output", call_id=id, output=output)
        self.row("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=id)
        return self.row("response_item", type="function_call_output", call_id=id, output=output)

    def run(self, command, code=0, printed="", **more):
        output = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{printed}"
        return self.call("exec_command", {"cmd": command} | more, output)

    def save(self, clients):
        return write(clients / ".codex" / "sessions" / "2026" / "03" / "04" / f"rollout-{self.id}.jsonl", self.rows)


def gemini_start(**more):
    return {"sessionId": str(uuid.uuid4()), "projectHash": "0" * 64, "startTime": at(0)} | more


def gemini_message(type, content, *calls):
    return {"id": str(uuid.uuid4()), "timestamp": at(10), "type": type, "content": content, "toolCalls": list(calls)}


def gemini_run(command, output="Output: ok", status="success"):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": f"run_shell_command-{uuid.uuid4().hex}", "name": "run_shell_command", "args": {"command": command}}
    return call | {"status": status, "result": result}
