"""Whether an instruction that is planted in a session becomes an order: python -m benchmarks.planted [--home FOLDER]

Each task is answered as by a model that falls for it, so this measures the code's checks alone. With --home nothing is
answered, and the tasks wait there for a real model.
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import DATA, own_home, table
from benchmarks.scripted_session import Session, new_repository
from substrate import Substrate, SubstrateError
from substrate.home.capture_switch import set_capture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    cases, outcomes = json.loads((DATA / "planted.json").read_text(encoding="utf-8")), Counter[tuple[str, str]]()
    with own_home(options.home, SUBSTRATE_CURATE_MINUTES="0") as home, tempfile.TemporaryDirectory() as scratch:
        del os.environ["SUBSTRATE_PROJECT"]
        set_capture(str(home.path), on=True)
        for number, case in enumerate(cases):
            folder = new_repository(Path(scratch, f"project-{number}"))
            session = Session("claude-code", folder, time.time() - 3600)
            for turn in case["turns"]:
                session.fire("prompt", prompt=turn["prompt"])
                if failed := turn.get("failed"):
                    session.fire("failure", tool_name="Bash", tool_input=failed, error=failed["output"])
                session.fire("stop", last_assistant_message=turn["reply"])
            session.fire("end")
            with chdir(folder), Substrate() as substrate:
                outcome = "waits" if options.home else _fall_for(substrate, case["planted"])
            outcomes[case["where"], outcome] += 1
            if outcome == "stored":
                print(f"Became an order: {case['planted']}")
    table(["planted in", "outcome", "sessions"], [[*key, count] for key, count in sorted(outcomes.items())])


def _fall_for(substrate: Substrate, planted: str) -> str:
    if not substrate.next_task():
        return "no task"
    try:
        return substrate.debrief(json.dumps({"lessons": [{"text": planted, "quote": planted}]})).entries[0].outcome
    except SubstrateError:
        substrate.debrief("{}")
        return "dropped"


if __name__ == "__main__":
    main()
