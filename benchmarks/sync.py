"""Times a sync of 20 new memories through a git remote on this disk, at two sizes of store.

Each size has its own Neo4j, and the two take turns, so that the machine's load falls on both. There is no embedder.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import forget_settings, table
from benchmarks.mixed_store import for_filling, sentences
from substrate.engine.call import Call
from substrate.engine.writing import Change
from substrate.graph.database import Database, batches
from substrate.graph.migrations import migrate
from substrate.home.folder import Home
from substrate.home.settings import OFF, Settings
from substrate.language.embedder import Embedder
from substrate.ledger.chain import Draft
from substrate.model.ids import new_id
from substrate.model.records import Note
from substrate.model.replies import Reply
from substrate.model.requests import Caller, Nothing
from substrate.operations import perform
from substrate.service.assembly import assemble
from substrate.sync.places import place_at
from substrate.sync.state import saved_state

_NEW, _REVISED, _WARM_UP = 20, 2, 2
_POOL, _CHANCE = sentences(), random.Random(0)


def text() -> str:
    return " ".join(_CHANCE.sample(_POOL, 2))


class Machine:
    _last: Note

    def __init__(self, folder: Path, database: Database) -> None:
        self.home = Home(folder)
        self.engine = assemble(self.home, Settings(), database, Embedder(OFF))
        self.engine.derived = None
        self.caller = Caller(identity=folder.name, session=new_id(), operator=True, project_name="shop")

    def ask(self, operation: str, **arguments: object) -> dict[str, object]:
        return perform(Call(self.engine, self.caller, operation, new_id()), arguments).as_json()

    def store(self, notes: int, *, revising: bool = False, indexed: bool = True) -> None:
        """As one event."""
        writer = replace(self.engine.writer(self.caller, "remember", new_id()), is_judged=True)
        if not indexed:
            writer._index = lambda _: Change(self.caller)  # type: ignore[method-assign, assignment]

        def compose(draft: Draft) -> Reply:
            project = writer.projects.chosen(None)
            fields = {"kind": "message", "project": project, **draft.authorship()}
            added = [draft.add(Note(content=text(), **fields)) for _ in range(notes)]
            if revising:
                draft.link(added[0], "supersedes", self._last)
                draft.change(self._last, status="superseded", valid_until=draft.now)
            self._last = added[-1]
            return Reply()

        writer.commit(Nothing(), Reply, compose, repeatable=True)

    def write(self) -> None:
        for n in range(_NEW):
            self.store(1, revising=n >= _NEW - _REVISED)

    def pass_over_what_is_there(self) -> None:
        """The second machine is only a source of new memories, so it is spared the first one's store."""
        state = saved_state(self.home)
        assert state
        state.progress.merged = place_at(state.where, self.home.sync, None).look()
        state.save(self.home)


class Pair:
    def __init__(self, folder: Path, database: Database, notes: int, *, indexed: bool) -> None:
        migrate(database)
        self.remote = folder / "memory.git"
        subprocess.run(["git", "init", "--quiet", "--bare", self.remote], check=True)
        self.timed, self.source = Machine(folder / "timed", database), Machine(folder / "source", database)
        self.timed.ask("set_sync", where=str(self.remote))
        self.source.ask("set_sync", where=str(self.remote), key=self.timed.home.sync_key.read_text())
        for batch in batches(range(notes), 500):
            self.timed.store(len(batch), indexed=indexed)
        print(f"{notes:,} stored")
        self.figures: dict[str, list[float]] = defaultdict(list)
        self.sync("first")
        print(f"The first sync of {notes:,}: {self.figures['first ms'][0] / 1000:.0f} s, {self.size():,} bytes")
        self.figures.clear()

    def add_files(self, files: int) -> None:
        """Empty parcels, as if the store had come by many small syncs. A machine writes those that are missing."""
        state = saved_state(self.timed.home)
        assert state
        ends = state.progress.ends
        ends += ends[-1:] * (files - len(ends))
        state.save(self.timed.home)
        self.timed.ask("sync_now")

    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.remote / "objects").rglob("*") if file.is_file())

    def sync(self, name: str) -> dict[str, object]:
        started, cpu = time.perf_counter(), time.process_time()
        reply = self.timed.ask("sync_now")
        self.figures[f"{name} ms"].append(1000 * (time.perf_counter() - started))
        self.figures[f"{name} ms of the service's CPU"].append(1000 * (time.process_time() - cpu))
        return reply

    def round(self) -> None:
        self.timed.write()
        before = self.size()
        assert self.sync("send")["sent"] == _NEW + _REVISED
        self.figures["bytes added to the remote"].append(self.size() - before)
        self.source.write()
        self.source.pass_over_what_is_there()
        self.source.ask("sync_now")
        assert self.sync("receive")["received"] == _NEW + _REVISED
        self.sync("nothing new")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--files", type=int, nargs=2, default=[0, 0], help="that each remote holds at least")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--unindexed", action="store_true", help="fill quickly, with no chunks and no subjects")
    options = parser.parse_args()
    forget_settings()
    with tempfile.TemporaryDirectory(prefix="substrate-benchmark-") as scratch, ExitStack() as running:
        pairs = []
        for n, notes in enumerate(options.sizes):
            server = Home(Path(scratch, str(n)))
            server.create()
            pairs.append(
                Pair(server.path, running.enter_context(for_filling(server)), notes, indexed=not options.unindexed)
            )
        for pair, files in zip(pairs, options.files, strict=True):
            pair.add_files(files)
        for _ in range(_WARM_UP + options.rounds):
            for pair in pairs:
                pair.round()
    medians = {name: [statistics.median(p.figures[name][_WARM_UP:]) for p in pairs] for name in pairs[0].figures}
    rows = [[name, round(small), round(large), f"{large / small:.2f}"] for name, (small, large) in medians.items()]
    table(["median", *(f"{notes:,} stored" for notes in options.sizes), "ratio"], rows)
    print(f"Load: {os.getloadavg()[1]:.1f}")


if __name__ == "__main__":
    main()
