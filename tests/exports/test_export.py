import random
import shutil
from contextlib import suppress
from pathlib import Path

import networkx as nx
import pytest
import yaml

from substrate import SubstrateError
from substrate.exports import identity
from tests.support import CALIBRATION, chat_file, ids, refused, texts

ODD = ["naïve 東京 \u2028 🙂", 'a "quote" \\ and\ttab', "# Heading\n\nbody\r\n", "<b>&\x01</b>", "=SUM(A1)"]


def live(world, chance, steps):
    """A random history. Returns the moments between its steps."""
    operator, known, moments = world.operator(), [], []
    for n in range(steps):
        agent, text = world.agent(chance.choice(["ada", "bob"])), f"{chance.choice(ODD)} {chance.random()}"
        a, b = (chance.choice(known or ["absent"]) for _ in "ab")
        acts = [
            (agent.remember, [text], {"project": chance.choice(["*", "shop"]), "tags": ["x"]}),
            (agent.remember, [text], {"valid_from": "2024-01-01", "tier": "mid"}),
            (agent.revise, [a, text, chance.choice(["supersede", "correct"])], {}),
            (agent.reflect, [[a, b], text], {}),
            (agent.link, [a, b, chance.choice(["contradicts", "explains"])], {}),
            (agent.forget, [a], {"reason": text}),
            (agent.calibrate, [text], CALIBRATION),
            (operator.set_tattoo, ["craft", text], {"core": True}),
            (operator.erase, [a], {"confirm": True}),
        ]
        act, arguments, options = acts[0] if n < 3 else chance.choice(acts)
        with suppress(SubstrateError):
            known.append(getattr(act(*arguments, **options), "id", a))
        moments.append(world.now())
    return moments


def seen(world, moments):
    agent = world.agent(project="*")
    lenses = [{}, {"as_of": "2024-06-01"}, *({name: at} for at in moments[::4] for name in ("as_of", "known_at"))]
    # A mark is no record: the judge draws it again in its own time.
    listed = [
        [result.model_copy(update={"outdated_by": None}) for result in agent.recall(limit=100, **lens).results]
        for lens in lenses
    ]
    return listed, [agent.read(result.id) for result in listed[0]]


@pytest.mark.parametrize("seed", range(3))
def test_an_empty_identity_adopts_an_export_whole(seed, new_world, tmp_path):
    here, there, back = new_world(), new_world(), new_world()
    moments = live(here, random.Random(seed), 24)
    here.operator().add_rule("refuse", pattern="forbidden")
    file = here.operator().export(tmp_path / "all.jsonl").path
    assert here.agent().verify(file).head == here.agent().verify().head
    there.operator().import_path(file)
    assert seen(there, moments) == seen(here, moments)
    there.agent().remember("Life goes on.")
    with refused("RULE_REFUSED"):
        there.agent().remember("A forbidden word.")
    assert there.agent().verify().ok
    assert there.operator().import_path(file).stored == 0

    again = there.operator().export(tmp_path / "again.jsonl").path
    first, second = (set((tmp_path / name).read_bytes().splitlines()[1:-1]) for name in ("all.jsonl", "again.jsonl"))
    assert {line for line in first if not line.startswith(b'{"use"')} <= second
    back.engine.ledger.keys = here.engine.ledger.keys
    back.operator().import_path(again)
    assert texts(back.agent().recall("existence continues"))[0] == "Life goes on."
    back.agent().remember("Home again.")
    assert back.agent().verify().ok


def test_an_export_is_of_one_moment_while_writes_go_on(world, ada, operator, tmp_path, monkeypatch):
    note, records = ada.remember("The limit is 10.").id, identity.stored_records
    before = ada.verify()

    def interrupted(graph):
        monkeypatch.undo()
        ada.revise(note, "The limit is 20.", "supersede")
        return records(graph)

    monkeypatch.setattr(identity, "stored_records", interrupted)
    checked = ada.verify(operator.export(tmp_path / "e.jsonl").path)
    assert (checked.ok, checked.head) == (True, before.head)


def test_a_damaged_file_is_named_and_changes_nothing(world, ada, operator, new_world, tmp_path):
    ada.link(ada.remember("The limit is 10.").id, ada.remember("It is a soft limit.").id, "explains")
    file, other = tmp_path / "e.jsonl", new_world()
    operator.export(file)
    sound, chance = file.read_bytes(), random.Random(0)
    lines = sound.splitlines(keepends=True)
    damaged = [sound.replace(b"is 10", b"is 11"), *(b"".join(lines[:n] + lines[n + 1 :]) for n in range(1, len(lines)))]
    for _ in range(60):
        at = chance.randrange(len(lines[0]), len(sound) - 1)
        damaged.append(sound[:at] + chance.choice([b"", b"[", b"\xff", b'"', b"null"]) + sound[at + 1 :])
    for data in (data for data in damaged if data != sound):
        file.write_bytes(data)
        assert not ada.verify(file).ok
        with refused("DAMAGED_FILE"):
            other.operator().import_path(file)
    assert other.agent().verify().events == 0
    file.write_bytes(sound.decode().replace("\n", "\r\n\r\n").encode("utf-16"))
    with refused("OPERATOR_ONLY"):
        other.agent().import_path(file)
    assert other.operator().import_path(file).stored == 2


def test_an_adoption_that_is_cut_off_keeps_writers_out_and_starts_again(
    ada, operator, new_world, tmp_path, monkeypatch
):
    ada.remember("The limit is 10.")
    file, other, add = operator.export(tmp_path / "e.jsonl").path, new_world(), identity._add
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(identity, "_add", lambda *arguments: add(*arguments) + 1)
        other.operator().import_path(file)
    with refused("ADOPTION_UNFINISHED"):
        other.agent().remember("Too early.")
    assert other.operator().import_path(file).stored == 1
    assert other.agent().verify().ok


def test_a_second_laptop_catches_up(world, ada, operator, new_world, tmp_path):
    laptop, file = new_world(), tmp_path / "e.jsonl"
    bob = laptop.agent("bob")
    plain, forked, stale, wrong, secret = (ada.remember(f"Note on {w}.").id for w in ("a", "b", "c", "d", "e"))
    operator.set_tattoo("craft", "I check first.", core=True)
    laptop.operator().import_path(operator.export(file).path)

    revised, theirs = (ada.revise(i, f"Newer {i}.", "supersede").id for i in (plain, forked))
    right, new = ada.revise(wrong, "Right.", "correct").id, ada.remember("New.", project="shop").id
    ada.forget(stale), ada.revise(secret, "Still secret.", "supersede")
    operator.set_tattoo("craft", "I ask first.")
    ours, built = bob.revise(forked, "Otherwise.", "supersede").id, bob.remember("Built.", derived_from=[wrong]).id
    laptop.operator().erase(secret, confirm=True)
    operator.export(file)
    assert laptop.operator().import_path(file, dry_run=True).stored == 5
    done = laptop.operator().import_path(file)
    assert (done.read, done.stored, done.skipped, done.waiting, done.archived) == (12, 5, 7, 1, 1)
    assert {*ids(bob.recall(kind="note", project="*"))} == {revised, theirs, ours, right, new, built}
    assert (bob.read(new).project, bob.read(new).agent, bob.read(built).status) == ("shop", "ada", "suspect")
    assert [(t.content, t.status) for t in bob.tattoos().tattoos] == [
        ("I check first.", "active"),
        ("I ask first.", "candidate"),
    ]
    assert [{i.id, i.other} for i in bob.review().agenda if i.kind == "conflict"] == [{ours, theirs}]
    after = bob.verify()
    laptop.operator().import_path(file)
    assert after.ok
    assert bob.verify() == after


def test_a_merge_counts_what_a_rule_holds(ada, operator, new_world, tmp_path):
    ada.remember("The walrus is grey."), ada.remember("The seal is white.")
    laptop = new_world().operator()
    laptop.remember("In use."), laptop.add_rule("hold", pattern="walrus")
    done = laptop.import_path(operator.export(tmp_path / "me.jsonl").path)
    assert (done.stored, done.waiting, len(laptop.waiting().waiting)) == (2, 1, 1)


def test_a_projects_export_is_stable_impersonal_and_held_for_review(world, operator, new_world, tmp_path):
    ada, mate, file = world.agent(project="shop"), new_world(), tmp_path / "shop.jsonl"
    fact = ada.remember("Prices are in cents.", quote="PRIVATE words").id
    order = ada.calibrate("Round half up.", **CALIBRATION, project="shop").id
    profile = ada.remember("PRIVATE: lives in Oslo.", kind="profile", project="shop").id
    ada.reflect([fact, profile], "PRIVATE: so prefers kroner.")
    ada.remember("PRIVATE elsewhere.", project="*"), ada.checkpoint("PRIVATE task")
    ada.forget(ada.remember("PRIVATE and forgotten.").id)
    operator.export(file, project="shop")
    first = file.read_bytes()
    ada.remember("PRIVATE too.", project="other")
    operator.export(file, project="shop")
    assert (file.read_bytes(), b"PRIVATE" in first) == (first, False)

    assert mate.operator().import_path(file).waiting == 1
    bob = mate.agent("bob", project="shop")
    assert (ids(bob.recall()), bob.read(fact).agents, bob.read(fact).origin) == ([fact], ["ada"], "import")
    mate.operator().decide(order, accept=True)
    latest = ada.revise(ada.revise(fact, "Prices are in euros.", "supersede").id, "In pence.", "supersede").id
    reworded = ada.revise(order, "Round half to even.", "supersede").id
    operator.export(file, project="shop")
    mate.operator().import_path(file)
    assert {*ids(bob.recall())} == {latest, order}
    mate.operator().decide(reworded, accept=True)
    assert {*ids(bob.recall())} == {latest, reworded}
    assert bob.verify().ok

    file.write_text(first.decode().replace('"observation"', '"preference"'))
    with refused("DAMAGED_FILE", "line 2"):
        mate.operator().import_path(file)


def test_a_markdown_export_imported_again_adds_only_what_was_edited(world, ada, operator, new_world, tmp_path):
    operator.set_tattoo("craft", "I check first.\n## Posing\nI never pose.")
    tea = ada.remember("Likes tea.\n# Kinds\nGreen.", kind="preference").id
    port, gone = ada.remember("The port is 81.", project="api").id, ada.remember("---\ntitle: A\n---\nB").id
    ada.remember("---\ntitle: C\n---\nD", kind="fact")
    ada.link(tea, port, "explains"), ada.link(port, tea, "needs")
    lesson = ada.calibrate("Check the port.", **CALIBRATION).id
    ada.link(port, lesson, "teaches")
    ada.import_path(chat_file(tmp_path / "c.jsonl", [{"thread": "t", "text": text} for text in ("Hi.", "Bye.")]))
    vault = Path(operator.export(tmp_path / "vault", format="markdown").path)
    operator.erase(gone, confirm=True)
    events = ada.verify().events
    for path in (vault, vault / "USER.md", *vault.glob("*/*.md")):
        assert (operator.import_path(path).stored, ada.verify().events) == (0, events)
    for dry_run in (True, False):
        plain, elsewhere = (operator.import_path(vault, project=name, dry_run=dry_run) for name in (None, "other"))
        assert (plain.links, plain.warnings, elsewhere.stored, elsewhere.links) == (None, None, 0, None)
        assert "keep the project of their memories" in elsewhere.warnings[0]
    stranger = new_world().operator()
    dry, real = (stranger.import_path(vault, dry_run=dry_run) for dry_run in (True, False))
    assert (real.stored, dry.links) == (7, real.links)
    assert real.links

    for page in (next(vault.glob(f"*/*{identifier[:8]}.md")) for identifier in (port, lesson)):
        page.write_text(page.read_text().replace("is 81", "is 82").replace("the port", "the host"))
    reply = operator.import_path(vault)
    assert (reply.stored, reply.superseded, reply.rejected, operator.import_path(vault).stored) == (1, 1, 1, 0)
    assert [text[:15] for text in texts(ada.recall(kind="observation", project="api"))] == ["The port is 82."]
    assert (texts(ada.recall(kind="observation")), ada.verify().ok) == ([], True)


@pytest.mark.parametrize("erased", [[0], [1], [0, 1]])
def test_a_markdown_export_brings_back_nothing_that_was_erased(world, ada, operator, tmp_path, erased):
    said = ["The biopsy is on Monday.", "Good luck with it."]
    ada.import_path(chat_file(tmp_path / "c.jsonl", [{"thread": "t", "text": text} for text in said]))
    messages = {result.text: result.id for result in ada.recall(kind="message").results}
    doomed = [ada.remember("Has asthma.\n# Since\nChildhood.", kind="profile").id, *(messages[said[n]] for n in erased)]
    doomed.append(operator.set_tattoo("craft", "I check first.").id)
    vault = operator.export(tmp_path / "vault", format="markdown").path
    for identifier in doomed:
        operator.erase(identifier, confirm=True)
    assert (operator.import_path(vault).stored, ada.verify().ok) == (0, True)


def test_an_edited_section_of_a_markdown_export_supersedes_its_original(ada, operator, tmp_path):
    (
        ada.remember("Likes tea.\n# Kinds\nGreen.", kind="preference", title="Drinks"),
        ada.remember("Rows.", kind="profile"),
    )
    operator.set_tattoo("craft", "I check first.")
    vault = Path(operator.export(tmp_path / "vault", format="markdown").path)
    for page in (vault / "USER.md", vault / "SOUL.md"):
        page.write_text(page.read_text().replace("tea", "mate").replace("first", "twice"))
    (vault / "USER.md").write_text((vault / "USER.md").read_text() + "\n## Home\n\nLives in Oslo.\n")
    reply = operator.import_path(vault)
    assert (reply.stored, reply.superseded, reply.waiting, operator.import_path(vault).stored) == (3, 1, 1, 0)
    assert [ada.read(i).content for i in ids(ada.recall(kind="preference"))] == ["Likes mate.\n### Kinds\nGreen."]
    shutil.rmtree(vault)
    reply = operator.import_path(operator.export(vault, format="markdown").path)
    assert (reply.stored, reply.archived, len(ada.recall(kind="profile").results)) == (0, None, 2)


def test_markdown_and_graphml(ada, operator, tmp_path):
    craft = operator.set_tattoo("craft", "I check first.\n## Posing").id
    ada.remember("Likes tea.", kind="preference")
    first, second = ada.remember(ODD[3], title="../a: [b]").id, ada.remember(ODD[0]).id
    ada.link(second, first, "explains")
    vault = tmp_path / "vault"
    operator.export(vault, format="markdown")
    assert (
        vault / "SOUL.md"
    ).read_text() == f"# Soul\n\n## craft\n<!-- tattoo {craft} -->\n\nI check first.\n#### Posing\n"
    assert "Likes tea." in (vault / "USER.md").read_text()
    target, source = (next(vault.glob(f"notes/*{i[:8]}.md")) for i in (first, second))
    assert f"- explains [[{target.stem}]]" in source.read_text()
    assert yaml.safe_load(target.read_text().split("---\n")[1])["title"] == "../a: [b]"

    for taken in (vault, target):
        with refused("BAD_FILE", "give another path"):
            operator.export(taken)
    graph = nx.read_graphml(operator.export(tmp_path / "g.graphml", format="graphml").path)
    assert (graph.nodes[second]["content"], graph.edges[second, first]["label"]) == (ODD[0], "explains")

    operator.erase(first, confirm=True)
    operator.export(vault, format="markdown")
    assert not target.exists()
    (vault / "SOUL.md").write_text("Mine.")
    with refused("BAD_FILE", "SOUL.md"):
        operator.export(vault, format="markdown")


def test_a_teammates_note_with_a_trigger_waits_like_any_order(world, operator, new_world, tmp_path):
    world.agent(project="shop").remember("Deploy on Fridays.", kind="fact", when=["run make deploy"])
    mate = new_world().operator(project="shop")
    assert mate.import_path(operator.export(tmp_path / "shop.jsonl", project="shop").path).waiting == 1
    assert mate.triggers().orders == []
