"""How the time and memory of `substrate import` grow with a ChatGPT export.

The export is generated, and is shaped as real ones are: long answers, hidden nodes, and mostly metadata.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import own_home, table
from substrate.home.folder import Home
from substrate.transport.launch import read_status

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_VOCABULARY = 20_000


class Export:
    def __init__(self, seed: int) -> None:
        self._chance = chance = random.Random(seed)
        self._words = ["".join(chance.choices(_SYLLABLES, k=chance.randint(1, 4))) for _ in range(_VOCABULARY)]
        self._zipf = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
        self.spoken = 0

    def write(self, path: Path, megabytes: int) -> Path:
        with path.open("w", encoding="utf-8") as file:
            while file.tell() < megabytes * 1e6:
                file.write(("," if file.tell() else "[") + json.dumps(self._conversation()))
            file.write("]")
        return path

    def _id(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128)))

    def _prose(self, sentences: int) -> str:
        drawn = (self._chance.choices(self._words, cum_weights=self._zipf, k=12) for _ in range(sentences))
        return " ".join(" ".join(words).capitalize() + "." for words in drawn)

    def _turns(self) -> Iterator[tuple[str, str, bool]]:
        yield "system", "", True
        for _ in range(self._chance.randint(1, 10)):
            yield "user", self._prose(self._chance.randint(1, 4)), False
            if self._chance.random() < 0.3:
                yield "tool", self._prose(30), True
            yield "assistant", "\n\n".join(self._prose(4) for _ in range(self._chance.randint(1, 10))), False

    def _conversation(self) -> dict[str, Any]:
        at, parent = 1.68e9 + self._chance.random() * 6e7, self._id()
        mapping: dict[str, Any] = {parent: {"id": parent, "message": None, "parent": None, "children": []}}
        for n, (role, text, hidden) in enumerate(self._turns()):
            name = self._id()
            self.spoken += 0 if hidden else len(text)
            sources = [
                {"url": f"https://example.org/{self._id()}", "title": self._prose(1), "snippet": self._prose(3)}
                for _ in range(self._chance.randint(0, 10) * (role == "assistant"))
            ]
            metadata = {
                "is_visually_hidden_from_conversation": hidden,
                "finish_details": {"type": "stop", "stop_tokens": [200002]},
                "content_references": sources,
                "model_slug": "gpt-4o",
                **{field: self._id() for field in ("request_id", "parent_id", "turn_exchange_id")},
            }
            message = {
                "id": name,
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": at + 30 * n,
                "update_time": None,
                "content": {"content_type": "text", "parts": [text]},
                "status": "finished_successfully",
                "end_turn": True,
                "weight": 1.0,
                "metadata": metadata,
                "recipient": "all",
            }
            mapping[parent]["children"].append(name)
            mapping[name], parent = {"id": name, "message": message, "parent": parent, "children": []}, name
        return {
            "title": self._prose(1)[:40],
            "create_time": at,
            "mapping": mapping,
            "current_node": parent,
            "id": parent,
        }


def _busy(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(home: Home, megabytes: int) -> list[object]:
    """Each size goes into an identity of its own."""
    export = Export(megabytes)
    path, status = export.write(home.path / "conversations.json", megabytes), read_status(home)
    command = [sys.executable, "-m", "substrate", "import", str(path), "--json"]
    variables, started = os.environ | {"SUBSTRATE_IDENTITY": f"{megabytes}-mb"}, time.perf_counter()
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as caller:
        watched = [psutil.Process(pid) for pid in (caller.pid, status["service"]["pid"], status["neo4j"]["pid"])]
        peaks, before = [0] * len(watched), _busy(watched[1:])
        busy = before
        while caller.poll() is None:
            with suppress(psutil.Error):
                peaks = [max(peak, process.memory_info().rss) for peak, process in zip(peaks, watched, strict=True)]
                busy = _busy(watched)
            time.sleep(0.1)
        seconds, reply = time.perf_counter() - started, json.loads(caller.communicate()[0])
    if caller.returncode or reply["rejected"]:
        raise RuntimeError(reply)
    share = f"{export.spoken / path.stat().st_size:.0%}"
    return [
        megabytes,
        share,
        reply["stored"],
        f"{seconds:.1f}",
        f"{busy - before:.1f}",
        *(peak >> 20 for peak in peaks),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[20, 200])
    sizes = parser.parse_args().megabytes
    with own_home() as home:
        measure(home, 1)  # Neo4j compiles each query the first time.
        rows = []
        for size in sizes:
            rows.append(measure(home, size))
            print(*rows[-1], file=sys.stderr)
    print(f"embedder: {os.environ.get('SUBSTRATE_EMBEDDER', 'default')}")
    table(
        ["MB", "of it stored text", "messages", "seconds", "CPU seconds", "caller MB", "service MB", "Neo4j MB"], rows
    )


if __name__ == "__main__":
    main()
