"""How often the hint to record a correction fires rightly and wrongly: python -m benchmarks.corrections [FILE]"""

import argparse
import json
from pathlib import Path

from benchmarks.harness import DATA, table
from substrate.briefing.prompts import reads_as_correction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=DATA / "prompts.json")
    prompts = json.loads(parser.parse_args().path.read_text(encoding="utf-8"))
    fired = [[reads_as_correction(p["text"]) for p in prompts if p["correction"] is label] for label in (True, False)]
    table(["fires on corrections", "fires on other prompts"], [[f"{sum(each)} of {len(each)}" for each in fired]])


if __name__ == "__main__":
    main()
