"""Whether plain corrections with no check pause the right call: python -m benchmarks.plain_orders [--misses SET]"""

import argparse

from pydantic import BaseModel, TypeAdapter

from benchmarks.harness import DATA, table
from substrate.language.derived_checks import derive
from substrate.triggers.calls import read_call
from substrate.triggers.checks import compile_checks
from substrate.triggers.judging import Surroundings, judge

_ROOT = "/repository"
SETS = ("tuning", "held_out")


class Call(BaseModel):
    command: str | None = None
    file: str | None = None
    text: str = ""
    read: str | None = None
    branch: str = "feature/x"


class Correction(BaseModel):
    text: str
    breach: Call
    obedient: Call

    def pauses(self, call: Call) -> bool:
        tool = "Bash" if call.command else "Read" if call.read else "Edit"
        given = {"command": call.command, "file_path": call.file or call.read, "new_string": call.text}
        compiled = compile_checks([(derive(self.text), [])])
        verdicts = judge(compiled, read_call(tool, given, _ROOT), Surroundings(_ROOT, call.branch))
        return any(verdict.breach for verdict in verdicts)


def corrections(name: str) -> list[Correction]:
    return TypeAdapter(list[Correction]).validate_json((DATA / "plain_orders" / f"{name}.json").read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", choices=SETS, help="show only this set, with what it gets wrong")
    shown = parser.parse_args().misses
    rows = []
    for name in [shown] if shown else SETS:
        given = corrections(name)
        missed = [each for each in given if not each.pauses(each.breach)]
        needless = [each for each in given if each.pauses(each.obedient)]
        rows.append([name, len(given), 1 - len(missed) / len(given), len(needless) / len(given)])
        for each in missed + needless if shown else ():
            call = each.breach if each in missed else each.obedient
            print("missed  " if each in missed else "needless", each.text, call.model_dump(exclude_defaults=True))
            print("        ", [check.in_words() for check in derive(each.text)])
    table(["set", "corrections", "breach paused", "obedient call paused"], rows)


if __name__ == "__main__":
    main()
