"""The catalogue of common acts, and three ways to find one: by its wording, by a command that does it, by meaning."""

import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from substrate.language.embedder import Vector
from substrate.language.terms import stem
from substrate.triggers.calls import read_call
from substrate.triggers.globs import alternatives
from substrate.triggers.matching import compile_orders, matches

Embed = Callable[[list[str]], list[Vector] | None]

# Relatedness, from 0 to 1, that a phrase needs to an act's example, and its lead over every example of no act.
_NEAR = 0.57
_LEAD = 0.08


class Ecosystem(BaseModel):
    signs: str
    runners: str
    files: str


class Act(BaseModel):
    """The data file explains the fields. Any further one is an ecosystem's triggers."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, list[str]]

    said: list[str]
    topic: str = ""
    like: list[str] = []
    when: list[str] = []
    scripts: str | None = None
    hides: list[str] = []
    written: bool = False
    banned: bool = False
    wide: bool = False


class _File(BaseModel):
    no_act: list[str]
    programs: str
    everyday_words: str
    subcommands: str
    keywords: str
    places: str
    rivals: list[list[str]]
    ecosystems: dict[str, Ecosystem]
    acts: dict[str, Act]


class Catalogue:
    def __init__(self) -> None:
        file = _File(**tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")))
        self.acts, self.ecosystems, self.rivals, self._no_act = file.acts, file.ecosystems, file.rivals, file.no_act
        self.everyday_words = set(file.everyday_words.split())
        self.programs = set(file.programs.split())
        self.subcommands = set(file.subcommands.split())
        self.keywords = set(file.keywords.split())
        self.places = set(file.places.split())
        self._ecosystem_of = {sign: name for name, each in self.ecosystems.items() for sign in each.signs.split()}
        for name, act in self.acts.items():
            for words in _commands(self.triggers(name, list(self.ecosystems))):
                if "/" not in words[0]:
                    self.programs.add(words[0])
                self.subcommands.update(words[1:])
            for ecosystem, triggers in act.__pydantic_extra__.items():
                for words in _commands(triggers):
                    self._ecosystem_of.setdefault(words[0], ecosystem)
        self.programs.discard("*")
        self._ways = [name for name, act in self.acts.items() if act.scripts is not None]
        self._compiled = compile_orders([(self.triggers(name, []), []) for name in self._ways])
        self._wordings = {name: re.compile("|".join(map(_pattern, act.said))) for name, act in self.acts.items()}

    def triggers(self, name: str, ecosystems: list[str]) -> list[str]:
        """With no ecosystem, those of all."""
        act = self.acts[name]
        triggers = []
        for ecosystem in ecosystems or self.ecosystems:
            triggers += act.__pydantic_extra__.get(ecosystem, [])
        if act.scripts:
            for runners in [f"{{{self.ecosystems[each].runners}}}" for each in ecosystems] or ["*"]:
                triggers.append(
                    f"run {runners} {{{act.scripts}}}" if "," in act.scripts else f"run {runners} {act.scripts}"
                )
            for script in [each for each in act.scripts.split(",") if each.rstrip("*").isalpha()][:2]:
                triggers += [f"run {{bin,script,scripts}}/{script}", f"run {script}.sh"]
        return [*triggers, *act.when]

    def ecosystems_of(self, names: Iterable[str]) -> list[str]:
        return sorted({self._ecosystem_of[name] for name in names if name in self._ecosystem_of})

    def said_in(self, words: list[tuple[str, bool, bool]]) -> list[tuple[str, int]]:
        """Each word is a stem, whether a verb would stand there, and whether a phrase ends with it.

        Returns the acts, each with the place of the last word that names it.
        """
        line = "".join(f" {'!' * is_verb}{word}{'$' * is_last}" for word, is_verb, is_last in words) + " "
        found = [(name, each) for name, wording in self._wordings.items() for each in wording.finditer(line)]
        return [
            (name, line.count(" ", 0, each.end()) - 1)
            for name, each in found
            if not any(name in self.acts[other].hides and _overlap(each, wider) for other, wider in found)
        ]

    def with_topic(self, stems: set[str]) -> list[str]:
        return [name for name, act in self.acts.items() if act.topic and stems & set(map(stem, act.topic.split("|")))]

    def done_by(self, command: str) -> list[str]:
        """Only acts that can be done in several ways."""
        return [self._ways[index] for index, _ in matches(self._compiled, read_call("Bash", command, "/", "/"))]

    def nearest(self, phrases: list[str], embed: Embed) -> dict[str, str]:
        """The act of each phrase that is near to one."""
        examples = [(name, example) for name, act in self.acts.items() for example in act.like]
        vectors = phrases and embed([*(example for _, example in examples), *self._no_act, *phrases])
        if not vectors:
            return {}
        of_acts, of_none, asked = np.split(np.stack(vectors), [len(examples), len(examples) + len(self._no_act)])
        # Some models give even unrelated texts a high cosine.
        unrelated = float(np.percentile(of_acts @ of_none.T, 10))
        to_acts = (asked @ of_acts.T - unrelated) / (1 - unrelated)
        to_none = (asked @ of_none.T - unrelated) / (1 - unrelated)
        return {
            phrase: examples[int(near.argmax())][0]
            for phrase, near, other in zip(phrases, to_acts, to_none, strict=True)
            if near.max() >= max(_NEAR, other.max() + _LEAD)
        }


@cache
def catalogue() -> Catalogue:
    return Catalogue()


def _commands(triggers: list[str]) -> list[list[str]]:
    return [each.split()[1:] for trigger in triggers if trigger.startswith("run ") for each in alternatives(trigger)]


def _overlap(one: re.Match[str], other: re.Match[str]) -> bool:
    return one.start() < other.end() and other.start() < one.end()


def _pattern(wording: str) -> str:
    pattern = ""
    for part in wording.split():
        if part == "...":
            pattern += r"(?: [^ ]+){0,4}?"
        elif part == "$":
            pattern += r"(?<=\$)"
        else:
            stems = "|".join(re.escape(stem(word)) for word in part.removeprefix("!").split("|"))
            mark = "!" if part.startswith("!") else "!?"
            pattern += rf" {mark}(?:{stems})\$?(?= )"
    return pattern
