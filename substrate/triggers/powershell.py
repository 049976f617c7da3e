"""PowerShell's commands on files, as the POSIX commands that do the same."""

_NAMES = {
    "rm": "remove-item ri del erase rd",
    "cat": "get-content gc import-csv",
    "tee": "set-content add-content ac out-file new-item ni tee-object clear-content",
    "cp": "copy-item cpi copy",
    "mv": "move-item mi move rename-item rni ren",
    "grep": "select-string sls",
}
_PROGRAMS = {name: program for program, names in _NAMES.items() for name in names.split()}
# A parameter may be shortened to any start of its name.
_SWITCHES = "-recurse -force -raw -append -nonewline -noclobber -passthru -confirm -simplematch -quiet -casesensitive"
_NAMING_A_FILE = ("-path", "-literalpath", "-filepath", "-name")
_NAMING_THE_TARGET = ("-destination", "-newname")


class Translated:
    def __init__(self, words: list[str], text: str = "") -> None:
        self.words = words
        # What it writes.
        self.text = text


def as_posix(words: list[str]) -> Translated | None:
    program = _PROGRAMS.get(words[0].lower()) if words else None
    if not program:
        return None
    switches, named, operands = _sorted(words[1:])
    files = [value for name, value in named if _is_one_of(name, _NAMING_A_FILE)]
    if program == "grep":
        has_a_pattern = any("-pattern".startswith(name) and len(name) > 4 for name, _ in named)
        return Translated(["cat", *files, *(operands if has_a_pattern else operands[1:])])
    if program == "tee":
        files = files or operands[:1]
        values = [value for name, value in named if _is_one_of(name, ("-value", "-inputobject"))]
        return Translated(["tee", *files], " ".join(values or [each for each in operands if each not in files]))
    targets = [value for name, value in named if _is_one_of(name, _NAMING_THE_TARGET)]
    options = [switch[:2] for switch in switches if program == "rm" and switch in ("-recurse", "-force")]
    return Translated([program, *options, *files, *operands, *targets])


def _sorted(words: list[str]) -> tuple[list[str], list[tuple[str, str]], list[str]]:
    """Its switches, its parameters with their values, and its operands."""
    switches, named, operands = [], [], []
    waiting = iter(words)
    for word in waiting:
        name, colon, value = word.partition(":")
        switch = next((each for each in _SWITCHES.split() if each.startswith(name.lower())), None)
        if not word.startswith("-"):
            operands.append(word.rstrip(","))
        elif switch:
            switches.append(switch)
        else:
            named.append((name.lower(), value if colon else next(waiting, "").rstrip(",")))
    return switches, named, operands


def _is_one_of(name: str, parameters: tuple[str, ...]) -> bool:
    return any(parameter.startswith(name) for parameter in parameters)
