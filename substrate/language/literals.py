"""The commands, options, paths and code that an order spells out. They are known by their form."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

MARK = "§"
"""With its number, it stands for a literal in a masked text."""
_CHARACTERS_READ = 4000
_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_NOT_ARGUMENTS = (
    "a after again against an and anywhere as at because before but by command commands directly ever except first "
    "flag for from here if in inside instead is it locally manually never not on or outside over rather since so that "
    "the then to under unless when while with without yourself"
)
_WORD = r"""[^\s,;()`"']*[^\s,;()`"'.:!?]"""
_ARGUMENT = rf"(?!(?:{'|'.join(_NOT_ARGUMENTS.split())})(?![\w/.-]))(?:{_WORD}|\.(?=[\s,;.]|$))"
_BY_FORM = (
    r"--?[A-Za-z][\w-]*(?:=\w+)?"
    r"|[A-Z_]{2,}=\w+"
    r"|[\w.]+!?\(\)"
    r"|[~\w.*@-]*/(?:[\w.*{}@/-]*[\w*}/])?"
    r"|(?!e\.g|i\.e)[\w*-]*(?:\.[A-Za-z*][\w-]*)+"
    r"|@\w[\w-]+|\w+_\w+"
)


class Act(BaseModel):
    said: str
    when: list[str]
    containing: list[str] = []
    unless: list[str] = []


class Step(BaseModel):
    said: str
    scripts: str
    programs: str

    def triggers(self) -> list[str]:
        return [f"run * {{{self.scripts}}}", f"run {{{self.programs}}}"]


class Catalogue(BaseModel):
    programs: str
    everyday_programs: str
    rivals: list[list[str]]
    test_files: str
    prose_files: str
    acts: dict[str, Act]
    steps: dict[str, Step]


@cache
def catalogue() -> Catalogue:
    text = files("substrate.language").joinpath("common_acts.toml").read_text(encoding="utf-8")
    return Catalogue(**tomllib.loads(text))


@dataclass(frozen=True)
class Literal:
    text: str

    @property
    def is_option(self) -> bool:
        return bool(re.match(r"--?[A-Za-z]|[A-Z_]{2,}=\S+$", self.text))

    @property
    def is_command(self) -> bool:
        first, _, rest = re.sub(r"^(?:[A-Z_]+=\S+ )+", "", self.text).partition(" ")
        known = catalogue()
        if first in known.programs.split() or first in known.everyday_programs.split():
            return True
        return (
            first.startswith("./")
            or first.endswith(".sh")
            or bool(re.fullmatch(r"[a-z][\w-]*", first) and " -" in f" {rest}")
        )

    @property
    def is_path(self) -> bool:
        return bool(re.fullmatch(r"[~\w.*{},<>@/\[\]-]+", self.text)) and not self.is_option


@cache
def _literal() -> re.Pattern[str]:
    known = catalogue()
    programs, everyday = (
        "|".join(map(re.escape, names.split())) for names in (known.programs, known.everyday_programs)
    )
    command = rf"(?:{programs}|(?:(?<=[Rr]un )|(?<=unning ))(?:{everyday}|\./{_WORD}))(?![\w/-]|\.\w)(?: {_ARGUMENT})*"
    return re.compile(rf"""`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)|(?<![\w/.-])({command}|{_BY_FORM})""")


def masked(text: str) -> tuple[str, list[Literal]]:
    """In lower case, with no emphasis and no blocks of code, and with a mark for each literal."""
    literals: list[Literal] = []

    def mask(found: re.Match[str]) -> str:
        literals.append(Literal(next(filter(None, found.groups())).strip()))
        return f"{MARK}{len(literals) - 1}"

    text = _BLOCK.sub("\n", text[:_CHARACTERS_READ]).translate(str.maketrans("’“”", '\'""', MARK))
    text = re.sub(r"(?<![\w/*])\*\*(?=[\w`])(.+?)(?<![/\s])\*\*(?![/*])", r"\1", text)
    return re.sub(r"[*_]", "", _literal().sub(mask, text)).lower(), literals


def own_names(text: str) -> list[str]:
    """The relative paths, scripts and code symbols that it names. A symbol may also be a library's."""
    names = []
    for literal in masked(text)[1]:
        for word in re.findall(r"[\w.*/:-]+", literal.text):
            is_a_name = re.search(r"\w_|[a-z][A-Z]|\w[./]|\.\w|::", word)
            if is_a_name and re.fullmatch(r"(?:\./)?\.?[\w*][\w.*/:-]*", word):
                names.append(word.removeprefix("./"))
    return list(dict.fromkeys(names))
