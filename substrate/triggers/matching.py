"""Triggers: their spelling, their compiled form, and which of them a tool call sets off."""

from substrate.triggers import shell
from substrate.triggers.calls import ToolCall
from substrate.triggers.globs import MOST_ALTERNATIVES, alternatives, is_literal, name_matches, path_matches

# A key names what a call must hold, and its value has a line for each trigger that needs it: its orders with their
# ranks (or, for many, a key that holds those), then its words. Only the values that a call looks up are ever split, so
# loading a thousand orders builds no more than a flat table of strings.
Compiled = dict[str, str]

LONGEST_TRIGGER = 300
# All `write` triggers together search this many characters of a call. Past that, each reads a text's start and end.
CHARACTERS_SEARCHED = 2_000_000
_LEAST_SEARCHED = 8000
_MOST_OCCURRENCES = 200

_EXAMPLES = {
    "run": "run git push --force",
    "edit": "edit migrations/*.sql",
    "read": "read .env",
    "write": "write console.log in src/**",
    "tool": "tool mcp__tracker__*",
}
SCRIPT_RUNNERS = frozenset(["npm", "pnpm", "yarn", "bun"])
# Their first operand says what they do, so `git stash push` is no `git push`.
WITH_SUBCOMMANDS = SCRIPT_RUNNERS | frozenset(
    """apt apt-get aws az brew bundle cargo cdk composer conda dart deno docker dotnet flutter gcloud gem gh git glab go
    helm hg jj kubectl pip pipenv podman poetry pulumi rustup svn swift systemctl terraform tofu uv""".split()  # noqa: SIM905
)
ONLY_LOOKING = frozenset(
    """ag awk cat cd diff du echo egrep fd file find grep head jq less ls man more nl printf pwd rg sed sort stat tail
    test tree type wc which""".split()  # noqa: SIM905
)
# Their operands are files or text, so `run * deploy` does not mean them.
_ON_FILES = ONLY_LOOKING | {"chmod", "cp", "mkdir", "mv", "pushd", "rm", "rmdir", "touch"}
_SAME_WORDS = {
    "git": {"-f": "--force"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all"},
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "npm": {"i": "install", "add": "install", "t": "test", "-g": "--global", "-D": "--save-dev"},
    "pnpm": {"i": "install", "t": "test", "-g": "--global", "-D": "--save-dev"},
    "bun": {"i": "install"},
    "kubectl": {"-n": "--namespace"},
}


def check_trigger(text: str) -> str:
    """Its normal spelling. Raises ValueError, with the cause and the remedy, if it is no trigger."""
    if len(text) > LONGEST_TRIGGER:
        raise ValueError(f"a trigger has at most {LONGEST_TRIGGER} characters; keep the words that tell the call apart")
    kind, _, rest = " ".join(text.split()).partition(" ")
    kind = kind.lower()
    if kind == "write" and rest.startswith(("'", '"', "`")):
        rest = text.strip()[len(kind) :].lstrip()  # spaces between quotes may be indentation
    if kind not in _EXAMPLES:
        raise ValueError(f"the trigger {text!r} must begin with run, edit, read, write or tool, as in 'run git push'")
    try:
        if not rest.strip("'\"` "):
            raise ValueError(f"does not say what to {kind.replace('tool', 'call')}")
        if not rest.isprintable():
            raise ValueError("holds a character that cannot be printed")
        if _is_a_regular_expression(kind, rest):
            raise ValueError("looks like a regular expression, and only plain words and globs are taken")
        if len(alternatives(rest)) > MOST_ALTERNATIVES:
            raise ValueError(f"has more than {MOST_ALTERNATIVES} alternatives in braces")
        if kind == "run":
            return f"run {_checked_command(rest)}"
        if kind == "write":
            return f"write {_checked_writing(rest)}"
        return f"{kind} {_checked_glob(rest)}"
    except ValueError as error:
        raise ValueError(f"the trigger {text!r} {error}; write it like {_EXAMPLES[kind]!r}") from None


def _is_a_regular_expression(kind: str, text: str) -> bool:
    if any(mark in text for mark in ("\\.", "\\(", "\\s+", "\\s*", "\\d+", "\\w+", "(?:", "(?i")):
        return True
    if kind == "write":
        return False
    if text.startswith(("^", "\\b")) or text.endswith("$") or ".+" in text or ("(" in text and "|" in text):
        return True
    # A command's first operand says what it does, and is no file, so `.*` after it cannot be a glob.
    if kind == "run" and text.partition(" ")[0] in WITH_SUBCOMMANDS and text.count(" ") == 1 and ".*" in text:
        return True
    return kind in ("run", "tool") and (".* " in text or ".*-" in text or " .*" in text or "_.*" in text)


def _unquoted(text: str) -> str:
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"`" and text[0] not in text[1:-1]:
        return text[1:-1]
    return text


def _checked_command(text: str) -> str:
    found = shell.commands(_unquoted(text))
    if not found:
        raise ValueError("cannot be read as a command: close its quotes and brackets")
    command = found[0]
    if len(found) > 1 or command.inputs or command.outputs:
        raise ValueError("holds more than one plain command: give each a trigger of its own, with no redirect")
    program = command.words[0]
    if not program or program.startswith("-") or "=" in program or " " in program:
        raise ValueError("must begin with a program, or with * for any")
    words = []
    for word in command.words:
        if not word or any(char in " '\"\\$`;&|()<>#" for char in word):
            word = "'" + word.replace("'", "'\"'\"'") + "'"
        words.append(word)
    return " ".join(words)


def _checked_glob(text: str) -> str:
    glob = _unquoted(text).replace("\\", "/")
    if " " in glob and _unquoted(text) == text:
        raise ValueError("names more than one thing: give each a trigger of its own, or quote a name with spaces")
    if ".." in glob.split("/") or not glob.strip("./"):
        raise ValueError("must name files from the repository's root, or be ** for all")
    if " " in glob:
        return text[0] + glob + text[0]
    return glob


def _text_and_place(writing: str) -> tuple[str, str]:
    text, _, place = writing.rpartition(" in ")
    if _unquoted(writing) != writing or not text or any(char in place for char in " ()'\":"):
        return _unquoted(writing), ""
    return _unquoted(text), place


def _checked_writing(writing: str) -> str:
    text, place = _text_and_place(writing)
    if not text.strip():
        raise ValueError("does not say what text to look for")
    if place:
        return f"{writing.rpartition(' in ')[0]} in {_checked_glob(place)}"
    return writing


class _Run:
    """A command's words, sorted so that spellings which mean the same compare equal."""

    def __init__(self, words: list[str]) -> None:
        self.path = words[0].removeprefix("./")
        self.program = shell.program_name(words[0])
        self.flags: set[str] = set()
        self.operands: list[str] = []
        # How many operands may be the subcommand: one that follows an option may be only that option's value.
        self.leading = 0
        before = ""
        for word in words[1:]:
            if self.program == "git" and before in ("-m", "-am", "--message"):
                before = ""
            elif word.startswith(("-", "+")) and word not in ("-", "+") and self.program != "chmod":
                flag, equals, value = word.partition("=")
                self.flags.add(flag)
                before = word
                if equals:
                    self.operands.append(value)
                    before = ""
            else:
                self.operands.append(word[:LONGEST_TRIGGER].removeprefix("./").rstrip("/") or word[:1])
                if not self.leading and (not before.startswith("-") or before.startswith("--no-")):
                    self.leading = len(self.operands)
                before = ""
        self.leading = self.leading or len(self.operands)
        self._respell()

    def _respell(self) -> None:
        same = dict(_SAME_WORDS.get(self.program, {}))
        for operand in self.operands[: self.leading]:
            same |= _SAME_WORDS.get(f"{self.program} {operand}", {})
        for flag in list(self.flags):
            if 2 < len(flag) < 7 and flag[0] == "-" and flag[1:].isalpha():
                self.flags.remove(flag)
                self.flags.update(f"-{letter}" for letter in flag[1:])
        self.flags = {same.get(flag, flag) for flag in self.flags}
        self.operands[: self.leading] = [same.get(word, word) for word in self.operands[: self.leading]]
        if self.program in SCRIPT_RUNNERS:
            # The script's name is the next word after `run`, and the next but one after `workspace`.
            for word, distance in (("workspace", 2), ("run", 1), ("run-script", 1)):
                if word in self.operands[: self.leading]:
                    self.leading = max(self.leading, self.operands.index(word) + 1 + distance)

    def keys(self) -> set[str]:
        words = {"", *self.flags, *(f"{operand[:3]}*" for operand in self.operands)}
        for operand in self.operands:
            words.update(operand.replace(":", "/").split("/"))
        return {f"run {program} {word}" for program in (self.program, "*") for word in words}

    def key(self) -> str:
        """As a trigger: one key that every command which it matches will have."""
        literal = [word.replace(":", "/").rpartition("/")[2] for word in self.operands if is_literal(word)]
        starts = [f"{word[:3]}*" for word in self.operands if len(word) > 3 and is_literal(word[:3])]
        words = [*literal[-1:], *sorted(self.flags), *starts, ""]
        if is_literal(self.program):
            return f"run {self.program} {words[0]}"
        return f"run * {words[0]}"

    def is_named_by(self, trigger: "_Run") -> bool:
        is_any = trigger.program == "*" and bool(trigger.operands or trigger.flags)
        if not name_matches(trigger.program, self.program) or (is_any and self.program in _ON_FILES):
            return False
        if "/" in trigger.path.strip("/") and not trigger.path.startswith("/"):
            wanted = "*/" + trigger.path
            if not name_matches(wanted, "/" + self.path):
                return False
        asks_for_help = "--help" in self.flags or (self.flags == {"--version"} and not self.operands)
        if not trigger.flags <= self.flags or (asks_for_help and not trigger.flags & {"--help", "--version"}):
            return False
        places = iter(range(len(self.operands)))
        for n, wanted in enumerate(trigger.operands):
            place = next((place for place in places if self._is_operand(wanted, self.operands[place])), None)
            if place is None:
                return False
            is_subcommand = n == trigger.leading - 1 == 0 and wanted[:1].isalpha()
            if is_subcommand and (is_any or self.program in WITH_SUBCOMMANDS) and place >= self.leading:
                return False
        return True

    def _is_operand(self, wanted: str, operand: str) -> bool:
        if not is_literal(wanted):
            return " " not in operand and name_matches(wanted, operand)
        if wanted == operand or (wanted != "." and operand.startswith(f"{wanted}/")):
            return True
        if self.program in ("git", "gradle", "gradlew") and operand.endswith(f":{wanted}"):
            return True
        return "." in wanted and operand.endswith(f"/{wanted}")


def compile_orders(orders: list[tuple[list[str], list[str]]]) -> Compiled:
    """Each order is its `when` and its `unless`. Raises ValueError for a trigger that `check_trigger` refuses."""
    holders: dict[str, dict[int, int]] = {}
    for index, (when, _) in enumerate(orders):
        for place, trigger in enumerate(when):
            # An order is mostly about its first trigger, and the more so the fewer it has.
            holders.setdefault(trigger, {}).setdefault(index, 150 // (place + 1) + 150 // len(when))
    compiled = {"unless": "\n".join("\t".join(" ".join(words.split()) for words in unless) for _, unless in orders)}
    lines: dict[str, list[str]] = {}
    for written, ranks in holders.items():
        trigger = check_trigger(written)
        rank = _specificity(trigger) + 200 // len(ranks)
        held = " ".join(f"{index} {rank + own}" for index, own in ranks.items())
        if len(ranks) > 3:
            shared = f"#{len(compiled)}"
            compiled[shared] = held
            held = shared
        for key, fields in _entries(trigger):
            lines.setdefault(key, []).append("\t".join([held, *fields]))
    return compiled | {key: "\n".join(each) for key, each in lines.items()}


def _specificity(trigger: str) -> int:
    kind, _, rest = trigger.partition(" ")
    parts = [part for part in rest.replace("/", " ").split() if part.strip("*") not in ("", "run", "in")]
    is_narrow = kind == "write" or " -" in rest
    return sum(100 if is_literal(part) else 50 for part in parts) + 300 * is_narrow


def _entries(trigger: str) -> list[tuple[str, list[str]]]:
    kind, _, rest = trigger.partition(" ")
    if kind == "run":
        spelled = alternatives("\t".join(shell.commands(rest)[0].words))
        commands = [_usual_spelling([word for word in each.split("\t") if word]) for each in spelled]
        return [(_Run(words).key(), words) for words in commands if words]
    if kind == "write":
        text, place = _text_and_place(rest)
        return [("write", [text, *alternatives(place)])]
    globs = alternatives(_unquoted(rest))
    if kind == "tool":
        return [(f"tool {name if is_literal(name) else '*'}", [name]) for name in map(_tool_name, globs)]
    return [(f"{kind} {_glob_key(glob)}", [glob]) for glob in globs]


def _usual_spelling(words: list[str]) -> list[str]:
    if words[1:] and words[0] == "docker-compose":
        return ["docker", "compose", *words[1:]]
    if words[2:] and words[0] in SCRIPT_RUNNERS and words[1] == "run":
        return [words[0], *words[2:]]
    return words


def _tool_name(name: str) -> str:
    """Clients join a server's name and its tool's with one underscore or with two."""
    return name[:LONGEST_TRIGGER].lower().replace("__", "_")


def _glob_key(glob: str) -> str:
    names = glob.removeprefix("./").rstrip("/").split("/")
    literal = [name for name in names if name and is_literal(name)]
    if literal:
        return literal[-1]
    _, dot, ending = names[-1].rpartition(".")
    if dot and is_literal(ending):
        return f"*.{ending}"
    return "*"


def matches(compiled: Compiled, call: ToolCall) -> list[tuple[int, bool]]:
    """The orders that bear on the call, the most specific first: each one's index, and whether its `unless` is met."""
    ranks: dict[int, int] = {}
    found = [
        *_matching_runs(compiled, call.runs),
        *_matching_paths(compiled, "edit", call.edits),
        *_matching_paths(compiled, "read", call.reads),
        *_matching_writes(compiled, call.writes),
    ]
    tool = _tool_name(call.tool)
    found += [held for held, name in _lines(compiled, {f"tool {tool}", "tool *"}) if name_matches(name, tool)]
    for held in set(found):
        numbers = list(map(int, compiled.get(held, held).split()))
        for index, rank in zip(numbers[::2], numbers[1::2], strict=True):
            ranks[index] = rank + ranks.get(index, 0)
    if not ranks:
        return []
    unless = compiled["unless"].split("\n")
    wanted = {words for index in ranks for words in unless[index].split("\t") if words}
    share = _share(len(wanted) * len(call.texts))
    texts = [_ends(text, share) for text in call.texts]
    present = {words for words in wanted if any(_occurrences(words, text) for text in texts)}
    order = sorted(ranks, key=lambda index: (-ranks[index], index))
    return [(index, not present.isdisjoint(unless[index].split("\t"))) for index in order]


def _lines(compiled: Compiled, keys: set[str]) -> list[list[str]]:
    return [line.split("\t") for key in keys if key in compiled for line in compiled[key].split("\n")]


def _matching_runs(compiled: Compiled, runs: list[list[str]]) -> list[str]:
    found: set[str] = set()
    triggers: dict[str, list[tuple[str, _Run]]] = {}
    for words in dict.fromkeys(map(tuple, runs)):
        run = _Run(list(words))
        for key in run.keys() & compiled.keys():
            if key not in triggers:
                triggers[key] = [(held, _Run(trigger)) for held, *trigger in _lines(compiled, {key})]
            found.update([held for held, trigger in triggers[key] if held not in found and run.is_named_by(trigger)])
    return list(found)


def _matching_paths(compiled: Compiled, kind: str, paths: list[str]) -> list[str]:
    found = []
    for path in paths:
        names = path.split("/")
        keys = {f"{kind} {name}" for name in ["*", *names, *(f"*.{name.rpartition('.')[2]}" for name in names)]}
        if path.endswith("/"):
            # A folder's removal takes files whose names the call does not give.
            folder = f"{names[-2]}/"
            keys |= {key for key, lines in compiled.items() if folder in lines and key.startswith(kind)}
        found += [held for held, glob in _lines(compiled, keys) if path_matches(glob, path)]
    return found


def _matching_writes(compiled: Compiled, writes: list[tuple[str, str, str]]) -> list[str]:
    if not writes:
        return []
    found = []
    lines = _lines(compiled, {"write"})
    share = _share(len(lines)) // len(writes)
    for path, new, old in writes:
        new, old = _ends(new, share), _ends(old, share)
        for held, text, *places in lines:
            is_added = text in new and _occurrences(text, new) > _occurrences(text, old)
            if is_added and any(not place or path_matches(place, path) for place in places):
                found.append(held)
    return found


def _share(searches: int) -> int:
    return max(_LEAST_SEARCHED, CHARACTERS_SEARCHED // max(1, searches))


def _ends(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n{text[-length // 2 :]}"


def _occurrences(wanted: str, text: str) -> int:
    """Those inside a longer word do not count: `print(` is not in `pprint(`, nor `any` in `anyone`."""
    count, place = 0, -1
    for _ in range(_MOST_OCCURRENCES):
        place = text.find(wanted, place + 1)
        if place < 0:
            break
        before, after = text[max(0, place - 1) : place], text[place + len(wanted) : place + len(wanted) + 1]
        starts_inside = wanted[0].isalnum() and (before.isalnum() or before == "_") and before.isascii()
        if not starts_inside and not (wanted[-1].islower() and after.islower()):
            count += 1
    return count
