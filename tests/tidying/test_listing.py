"""Looking through memory."""

from substrate.tidying import listing
from tests.support import ids, refused


def test_each_filter_narrows_a_listing_and_each_row_names_its_project_and_agent(world):
    ada, bob = world.agent("ada", project="shop", session="one"), world.agent("bob", project="shop")
    old = ada.remember("Prices live in shop/prices.py as cents.", kind="fact", tags="money").id
    read = ada.remember("The printer is on the left.").id
    world.wait(24 * 31)
    general = bob.remember("Mira likes tea.", kind="preference", project="*").id
    decision = bob.remember("We use Postgres.", kind="decision").id
    world.agent(project="blog").remember("Posts are Markdown."), bob.read(read)
    owner = world.operator(project="shop")
    owner.read(old), owner.recall("Prices live in shop/prices.py as cents.")
    rows = [(row.id, row.project, row.agent) for row in ada.list_memories().results]
    assert rows == [(decision, "shop", "bob"), (general, "*", "bob"), (read, "shop", "ada"), (old, "shop", "ada")]
    for where, expected in [
        ({"agent": "bob"}, [decision, general]),
        ({"session": "one"}, [read, old]),
        ({"kind": "decision,fact"}, [decision, old]),
        ({"tags": "money"}, [old]),
        ({"file": "shop/prices.py"}, [old]),
        ({"since": "yesterday", "scope": "project"}, [decision]),
        ({"until": "yesterday"}, [read, old]),
        ({"scope": "everywhere"}, [general]),
        ({"only": "unused"}, [old]),
        ({"only": "stale"}, []),
    ]:
        assert ids(ada.list_memories(where)) == expected, where
    world.cypher(
        "MATCH (a:Memory {identity: $identity, id: $a}), (b:Memory {identity: $identity, id: $b}) "
        "CREATE (a)-[:OUTDATES {identity: $identity}]->(b)",
        a=decision,
        b=read,
    )
    assert [(row.id, row.outdated_by) for row in ada.list_memories({"only": "outdated"}).results] == [(read, decision)]
    with refused("INVALID_ARGUMENT", "cursor"):
        ada.list_memories(cursor="elsewhere")


def test_pages_hold_each_memory_once_also_where_junk_is_sparse(world, monkeypatch):
    ada = world.agent(project="shop")
    words = ["asdf", "Use Postgres.", "Prices are cents.", "Mira likes tea.", "TODO", "test"]
    stored = [ada.remember(text, project=["shop", "*"][n % 2]).id for n, text in enumerate(words)][::-1]
    monkeypatch.setattr(listing, "_EXAMINED", 2)
    for where, expected in [({}, stored), ({"only": "junk"}, [*stored[:2], stored[-1]])]:
        pages = [ada.list_memories(where, limit=1)]
        while pages[-1].cursor:
            pages.append(ada.list_memories(where, limit=1, cursor=pages[-1].cursor))
        assert [identifier for page in pages for identifier in ids(page)] == expected


def test_sessions_counts_and_a_diff_from_yesterday(world, operator):
    first, second = world.agent("ada", project="shop", session="one"), world.agent("bob", project="blog", session="two")
    port, gone = first.remember("The port is 80.", kind="fact").id, first.remember("Use Redis.", kind="decision").id
    first.remember("Prices are cents.", kind="fact"), first.checkpoint("Price the basket", final=True)
    world.wait(72)
    second.remember("Posts are Markdown.", kind="decision")
    operator.revise(port, "The port is 81.", "supersede"), operator.forget(gone)

    found = [(s.id, s.agent, s.project, s.memories, s.task) for s in operator.sessions(project="*").sessions]
    assert found == [("two", "bob", "blog", 1, None), ("one", "ada", "shop", 4, "Price the basket")]
    assert [s.id for s in first.sessions().sessions] == ["one"]
    assert [s.id for s in first.sessions(project="*", since="yesterday").sessions] == ["two"]
    counts = operator.overview()
    assert (counts.kinds, counts.archived) == ({"fact": 2, "decision": 1, "checkpoint": 1}, 1)
    assert (list(counts.projects.values()), counts.events) == (["blog", "shop"], operator.verify().events)
    assert {(d.change, d.kind, d.before, d.after) for d in operator.diff("yesterday").changes} == {
        ("added", "decision", None, "Posts are Markdown."),
        ("changed", "fact", "The port is 80.", "The port is 81."),
        ("removed", "decision", "Use Redis.", None),
    }
