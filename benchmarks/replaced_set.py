"""Reads the model-labelled sets of facts that a later note replaced, and of notes that replace nothing."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DATA

TUNING, HELD_OUT = (DATA / "replaced" / name for name in ("tuning.txt", "held_out.txt"))


class Case(NamedTuple):
    group: str
    earlier: str
    later: str
    question: str = ""
    nearby: str = ""

    @property
    def is_a_change(self) -> bool:
        return self.group.startswith("changes")


def read_cases(path: Path) -> list[Case]:
    cases, group = [], ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith("#"):
            cases.append(Case(group, *(part.strip() for part in line.split("|"))))
    return cases
