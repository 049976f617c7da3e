"""From a stopped home to the first recall's answer, beside another version: python -m benchmarks.cold_start CHECKOUT"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import forget_settings, table, write_chat
from benchmarks.mixed_store import questions, sentences

_NOTES, _RUNS = 500, 3


def substrate(checkout: Path, home: Path, *arguments: object) -> float:
    """Return the seconds that the command took."""
    variables = {"PYTHONPATH": str(checkout), "SUBSTRATE_HOME": str(home), "SUBSTRATE_PROJECT": "bench"}
    command, started = [sys.executable, "-m", "substrate", *map(str, arguments)], time.perf_counter()
    subprocess.run(command, cwd=checkout, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of the other version, whose dependencies are installed here too")
    checkouts = [Path(__file__).resolve().parents[1], parser.parse_args().checkout.resolve()]
    forget_settings()
    times: dict[Path, list[float]] = {checkout: [] for checkout in checkouts}
    with tempfile.TemporaryDirectory(prefix="substrate-benchmark-") as scratch:
        chat = write_chat(Path(scratch, "chat.jsonl"), ({"text": text} for text in sentences()[:_NOTES]))
        homes = {checkout: Path(scratch, str(n)) for n, checkout in enumerate(checkouts)}
        for question in [None, *questions(_RUNS)]:
            for checkout, home in homes.items():
                try:
                    if question:
                        times[checkout].append(substrate(checkout, home, "recall", question))
                    else:
                        substrate(checkout, home, "import", chat)
                finally:
                    substrate(checkout, home, "down")
    rows = [[checkout, f"{median(each):.1f}", f"{max(each):.1f}"] for checkout, each in times.items()]
    table(["checkout", "median s", "slowest"], rows)


if __name__ == "__main__":
    main()
