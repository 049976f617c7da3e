"""Three homes write at random and sync in random order."""

import os
import random
from collections import Counter

import pytest

from substrate import SubstrateError
from substrate.model.records import CURRENT
from tests.sync.conftest import new_place, readable_with, settle

STEPS = 70
SEEDS = range(int(os.environ.get("_SUBSTRATE_SYNC_SEEDS", "3")))
ACTS = Counter(remember=3, revise=6, correct=1, forget=2, restore=1, pin=2, weigh=1, merge=1, undo=3, erase=1, sync=8)


def act(name, machine, chance, word):
    """Return the id of a new memory, or of one that it erased."""
    operator = machine.operator
    memories = sorted(machine.memories().values(), key=lambda memory: memory["content"])
    wanted = ("archived",) if name == "restore" else CURRENT
    ids = [memory["id"] for memory in memories if memory["status"] in wanted]
    if name == "remember" or not ids:
        return operator.remember(f"Fact {word}.").id
    id = chance.choice(ids)
    match name:
        case "revise" | "correct":
            return operator.revise(id, f"Version {word}.", mode="correct" if name == "correct" else "supersede").id
        case "merge" if len(ids) > 1:
            return operator.consolidate(chance.sample(ids, 2), f"Merge {word}.").id
        case "forget" | "restore":
            operator.tidy(name, [id])
        case "pin":
            operator.tidy(chance.choice(["pin", "pin", "unpin"]), [id])
        case "weigh":
            operator.tidy("importance", [id], importance=chance.randint(1, 10))
        case "undo":
            operator.undo()
        case "erase":
            operator.erase(id, confirm=True)
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_three_homes_end_with_the_same_memories_and_conflicts(seed, joined, tmp_path):
    chance, place = random.Random(seed), new_place("git" if seed % 3 == 2 else "folder", tmp_path)
    machines, written = joined(place, "desk", "laptop", "server"), {}
    for machine in machines:
        machine.world.wait(chance.choice([-1, 0, 1]))
        machine.operator.remember(f"Seed of {machine.name}.")
    settle(*machines)
    for step in range(STEPS):
        name, machine, word = chance.choice(list(ACTS.elements())), chance.choice(machines), f"w{step:03}x"
        if name == "sync":
            assert machine.sync().problems == []
            continue
        try:
            written[act(name, machine, chance, word)] = word
        except SubstrateError as error:
            assert error.code in ("CHANGED_SINCE", "NOT_FOUND"), error
    settle(*chance.sample(machines, 3))

    first, shared = machines[0], readable_with(machines[0].key, place)
    for machine in machines:
        assert machine.memories() == first.memories()
        assert machine.conflicts() == first.conflicts()
        assert machine.operator.verify().problems == []
    erased = set(first.world.cypher("MATCH (t:Tombstone {identity: $identity}) RETURN t.subject"))
    written.pop(None, None)
    assert {id for id in written if id not in first.memories()} == erased & written.keys()
    assert [word for id, word in written.items() if (word in shared) == (id in erased)] == []
    replaced = "MATCH (m:Memory {identity: $identity})<-[:SUPERSEDES|CORRECTS {status: 'active'}]-() RETURN m.id"
    retired = {id for id, memory in first.memories().items() if memory["status"] in ("superseded", "corrected")}
    assert set(first.world.cypher(replaced)) <= retired
