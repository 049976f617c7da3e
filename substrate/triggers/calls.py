"""What one tool call runs, edits, reads and writes, whichever client makes it."""

import os

from substrate.triggers import shell

MOST_FILES = 100
_LONGEST_PATH = 1000
_CHANGED_LINES_READ = 64_000

_SHELL_TOOLS = frozenset(
    ["bash", "powershell", "shell", "shell_command", "exec_command", "run_shell_command", "run_in_terminal"]
)
_READ_TOOLS = frozenset(["read", "read_file", "read_many_files", "view", "notebookread", "grep", "grep_search"])
_EDIT_TOOLS = frozenset(
    """edit multiedit notebookedit write delete replace write_file edit_file delete_file create create_file strreplace
    str_replace str_replace_editor str_replace_based_edit_tool replace_string_in_file multi_replace_string_in_file
    insert_edit_into_file edit_notebook_file apply_patch patch""".split()  # noqa: SIM905
)
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path")
_NEW_FIELDS = (
    *("new_string", "newString", "new_str", "new_source", "newCode", "content", "contents", "file_text"),
    *("insert_text", "code", "code_edit"),
)
_OLD_FIELDS = ("old_string", "oldString", "old_str")

_READERS = frozenset(
    """cat head tail less more bat nl tac strings xxd od hexdump base64 cut sort uniq diff source . type
    Get-Content""".split()  # noqa: SIM905
)
# Their first operand is a pattern or a script, and the others are files.
_FILTERS = frozenset(["grep", "egrep", "fgrep", "rg", "ag", "awk", "sed", "jq", "yq", "perl"])
_CHANGERS = frozenset(["rm", "rmdir", "unlink", "shred", "touch", "truncate", "tee", "Remove-Item", "New-Item"])
_MOVERS = frozenset(["mv", "Move-Item"])
_COPIERS = frozenset(["cp", "ln", "install", "rsync", "Copy-Item"])


class ToolCall:
    """Paths have forward slashes. They start from the repository's root or, outside it, from `~` or `/`."""

    def __init__(self, tool: str) -> None:
        self.tool = tool
        # Each command's words, once for each wrapper and once bare.
        self.runs: list[list[str]] = []
        # A path that ends in a slash is a folder that goes with all that is in it.
        self.edits: list[str] = []
        self.reads: list[str] = []
        # The path, the text that is put there, and the text that this replaces.
        self.writes: list[tuple[str, str, str]] = []
        # Where the words of an `unless` are looked for.
        self.texts: list[str] = []


def read_call(tool_name: str, tool_input: object, cwd: str, root: str) -> ToolCall:
    """Any input is taken: what has an unknown shape is a call of that tool and nothing more."""
    reader = _Reader(tool_name, cwd, root or cwd)
    name, fields = tool_name.lower(), _fields(tool_input)
    if name in _SHELL_TOOLS:
        reader.read_shell(fields, is_powershell=name == "powershell")
    elif name in _READ_TOOLS or (name in _EDIT_TOOLS and fields.get("command") == "view"):
        reader.read_reading(fields)
    elif name in _EDIT_TOOLS:
        reader.read_editing(fields)
    else:
        reader.call.texts = _texts_in(fields)
    call = reader.call
    call.edits = list(dict.fromkeys(call.edits))[:MOST_FILES]
    call.reads = list(dict.fromkeys(call.reads))[:MOST_FILES]
    call.writes = call.writes[:MOST_FILES]
    return call


def _fields(tool_input: object) -> dict[str, object]:
    if isinstance(tool_input, dict):
        return tool_input
    if not isinstance(tool_input, str):
        return {}
    if tool_input.startswith("{"):
        import json

        try:
            return dict(json.loads(tool_input))
        except (ValueError, RecursionError):
            pass
    return {"command": tool_input}


def _first_text(fields: dict[str, object], names: tuple[str, ...]) -> str:
    for name in names:
        value = fields.get(name)
        if isinstance(value, str) and value:
            return value
    return ""


def _listed(fields: dict[str, object], *names: str) -> list[object]:
    values = [fields.get(name) for name in names]
    return [item for value in values if isinstance(value, list) for item in value[:MOST_FILES]]


def _texts_in(fields: dict[str, object]) -> list[str]:
    texts, waiting = [], list(fields.values())
    for _ in range(MOST_FILES):
        if not waiting:
            break
        value = waiting.pop(0)
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list):
            waiting += value[:MOST_FILES]
        elif isinstance(value, str):
            texts.append(value)
    return texts


def _joined(folder: str, path: str) -> str:
    path = path[:_LONGEST_PATH].replace("\\", "/")
    start, slash, rest = path.partition("/")
    if start in ("~", "$HOME", "${HOME}"):
        path = os.path.expanduser("~").replace("\\", "/") + slash + rest
    elif start in ("$PWD", "${PWD}", "$(pwd)"):
        path = rest
    if path[1:3] == ":/":
        path = "/" + path[0].lower() + path[2:]  # as Git Bash spells a drive
    if not path.startswith("/"):
        path = f"{folder}/{path}"
    parts: list[str] = []
    for part in path.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "".join(f"/{part}" for part in parts)


class _Reader:
    def __init__(self, tool: str, cwd: str, root: str) -> None:
        self.call = ToolCall(tool)
        self.folder, self.root, self.home = _joined("", cwd), _joined("", root), _joined("", "~")

    def path(self, written: str) -> str:
        path = _joined(self.folder, written)
        if f"{path}/".startswith(f"{self.root}/"):
            return path[len(self.root) + 1 :]
        if self.home and path.startswith(f"{self.home}/"):
            return "~" + path[len(self.home) :]
        return path

    def paths(self, written: list[str]) -> list[str]:
        files = [each for each in written[:MOST_FILES] if each and not each.startswith("/dev/")]
        return [path for path in map(self.path, files) if path]

    def write(self, written: str, new: str, old: str = "") -> None:
        for path in self.paths([written]):
            self.call.edits.append(path)
            self.call.texts.append(path)
            if new:
                self.call.writes.append((path, new, old))
                self.call.texts.append(new)

    def read_reading(self, fields: dict[str, object]) -> None:
        several = [path for path in _listed(fields, "paths", "include") if isinstance(path, str)]
        self.call.reads = self.paths([_first_text(fields, _PATH_FIELDS), *several])
        self.call.texts = list(self.call.reads)

    def read_editing(self, fields: dict[str, object]) -> None:
        path = _first_text(fields, _PATH_FIELDS)
        for change in [fields, *_listed(fields, "edits", "replacements")]:
            if isinstance(change, dict):
                new, old = _first_text(change, _NEW_FIELDS), _first_text(change, _OLD_FIELDS)
                self.write(_first_text(change, _PATH_FIELDS) or path, new, old)
        if not path:
            self.read_patch(_first_text(fields, ("patchText", "patch", "input", "command")))

    def read_patch(self, patch: str) -> None:
        unread = _CHANGED_LINES_READ
        for section in f"\n{patch}".split("\n*** ", MOST_FILES):
            heading, _, body = section.partition("\n")
            action, _, path = heading.strip().partition(": ")
            if action == "Add File":
                self.write(path, body)
            elif action in ("Update File", "Move to", "Delete File"):
                lines = body[:unread].split("\n")
                unread = max(0, unread - len(body))
                added = "\n".join([line[1:] for line in lines if line.startswith("+")])
                removed = "\n".join([line[1:] for line in lines if line.startswith("-")])
                self.write(path, added, removed)

    def read_shell(self, fields: dict[str, object], *, is_powershell: bool) -> None:
        words = [word.replace("'", "'\\''") for word in _listed(fields, "command") if isinstance(word, str)]
        line = _first_text(fields, ("command", "cmd")) or " ".join(f"'{word}'" for word in words)
        if is_powershell:
            line = line.replace("\\", "/").replace("`", "\\")
        self.call.texts.append(line)
        start = _joined(self.folder, _first_text(fields, ("working_directory", "workdir", "dir_path", "directory")))
        for command in shell.commands(line):
            self.folder = _joined(start, command.folder)
            self.call.runs += command.layers
            self.call.reads += self.paths(command.inputs)
            for output in command.outputs:
                self.write(output, _printed(command))
            for words in command.layers:
                self.read_files_of(words, command)

    def read_files_of(self, words: list[str], command: shell.Command) -> None:
        if words[0] == "git" and words[1:2] in (["rm"], ["mv"]) and "--cached" not in words:
            words = words[1:]
        name = shell.program_name(words[0])
        options = [word for word in words[1:] if word.startswith("-")]
        operands = [word for word in words[1:] if word and not word.startswith("-")]
        if name in ("apply_patch", "applypatch"):
            self.read_patch(_given(command) or "".join(operands[:1]))
        elif name in _READERS:
            self.call.reads += self.paths(operands)
        elif name in _FILTERS:
            self.read_filter(name, options, operands)
        elif name == "tee":
            for operand in operands[:MOST_FILES]:
                self.write(operand, _given(command))
        elif name in ("Set-Content", "Add-Content", "Out-File") and operands:
            self.write(operands[0], " ".join(operands[1:]) or _given(command))
        elif name in _CHANGERS:
            takes_folders = any("r" in option.lower() and option != "--force" for option in options)
            self.remove(operands, takes_folders)
        elif name in _MOVERS | _COPIERS and len(operands) > 1:
            *sources, target = operands
            if name in _MOVERS:
                self.remove(sources, takes_folders=True)
            else:
                self.call.reads += self.paths(sources)
            if target.endswith(("/", ".")) or len(sources) > 1:
                self.call.edits += self.paths([f"{target}/{source.rpartition('/')[2]}" for source in sources])
            else:
                self.call.edits += self.paths([target])
        elif name == "dd":
            self.call.edits += self.paths([word[3:] for word in operands if word.startswith("of=")])

    def remove(self, operands: list[str], takes_folders: bool) -> None:
        for path in self.paths(operands):
            if path.endswith("/*"):
                self.call.edits.append(path[:-1])
            elif takes_folders and "." not in path.rpartition("/")[2][1:]:
                self.call.edits.append(f"{path}/")
            else:
                self.call.edits.append(path)

    def read_filter(self, name: str, options: list[str], operands: list[str]) -> None:
        scripts = max(1, options.count("-e"))
        in_place = any(option.startswith("--in-place") or option.lstrip("-Ernpszl0w")[:1] == "i" for option in options)
        if name not in ("sed", "perl", "yq") or not in_place:
            self.call.reads += self.paths(operands[scripts:])
            return
        old = new = ""
        for script in operands[:scripts]:
            parts = script.split(script[1:2] or "/", 3)
            if script.startswith("s") and len(parts) == 4:
                old, new = f"{old}\n{parts[1]}".replace("\\", ""), f"{new}\n{parts[2]}"
            elif not script.endswith("d"):
                new = f"{new}\n{script}"
        for operand in operands[scripts:][:MOST_FILES]:
            self.write(operand, new, old)


def _given(command: shell.Command) -> str:
    """Its standard input, where the command line spells that out."""
    if command.document or not command.piped_from:
        return command.document
    return _printed(command.piped_from)


def _printed(command: shell.Command) -> str:
    if command.words[:1] in (["echo"], ["printf"]):
        return " ".join(command.words[1:]).replace("\\n", "\n")
    if command.words[:1] == ["cat"]:
        return command.document
    return ""
