"""How much of real prompts and replies the secret filter hides. Nearly all of that text is harmless.

python -m benchmarks.hidden_text CLONE [CLONE ...] [--show]

Each clone has the branch `entire/checkpoints/v1`. `--show` prints what is hidden, with the words around it.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.published_sessions import numbered_events, open_clone, write_out
from substrate.rules.secrets import secret_spans

MUST_SURVIVE = {
    "hashes": r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}\b(?!-)",
    "UUIDs": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "ports": r"(?:localhost:|\d\.\d+:|\bport )\d{2,5}\b",
    "paths": r"(?<![\w./-])(?:[\w.-]*/)+[\w-]+\.[a-z]{1,4}\b",
}


def said_in(path: Path) -> Iterator[str]:
    with open_clone(path) as clone, tempfile.TemporaryDirectory() as folder:
        for _, event, _ in numbered_events(write_out(clone, Path(folder) / "transcripts")):
            if event.kind in ("prompt", "finish") and event.text:
                yield event.text


def measure(texts: set[str], *, show: bool) -> None:
    counts, seconds = Counter[str](), 0.0
    for text in sorted(texts):
        started = time.process_time()
        spans = secret_spans(text)
        seconds += time.process_time() - started
        counts.update(characters=len(text), changed=bool(spans), spans=len(spans))
        counts["hidden"] += sum(end - start for start, end in spans)
        for name, pattern in MUST_SURVIVE.items():
            for found in re.finditer(pattern, text):
                counts[name] += 1
                counts[f"hidden {name}"] += any(start < found.end() and found.start() < end for start, end in spans)
        for start, end in spans if show else ():
            print(repr(f"{text[max(0, start - 50) : start]}«{text[start:end][:80]}»{text[end : end + 20]}"))
    print(f"{len(texts):,} texts of {counts['characters']:,} characters, read in {seconds:.1f} s")
    print(f"changed: {counts['changed']:,} texts, in {counts['spans']:,} places of {counts['hidden']:,} characters")
    for name in MUST_SURVIVE:
        print(f"{name}: {counts[f'hidden {name}']:,} hidden of {counts[name]:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    measure({text for clone in options.clones for text in said_in(clone)}, show=options.show)


if __name__ == "__main__":
    main()
