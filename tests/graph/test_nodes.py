import pytest

from substrate.graph import nodes
from substrate.model import records
from tests.support import refused

BOOKKEEPING = {"salt", "thread_id", "import_key"} | {
    name for name in records.STATE_PROPERTIES if name.startswith("state_")
}


@pytest.mark.parametrize("record", dict.fromkeys(records.MEMORY_TYPES.values()))
def test_the_neomodel_classes_have_the_real_schema(record):
    node = getattr(nodes, record.__name__)
    declared = {p.get_db_property_name(name) for name, p in node.defined_properties(aliases=False, rels=False).items()}
    assert declared == set(record.model_fields) - BOOKKEEPING | {"identity"}
    assert set(node.inherited_labels()) == set(record.labels)


def test_they_read_one_identity_and_follow_links_and_refuse_to_write(world, ada, new_world, served_home):
    fact = ada.remember("A fact.").id
    thought = ada.reflect([fact], "A thought.").id
    stranger = new_world().agent().remember("Another's fact.").id
    nodes.connect(home=served_home.path, identity=world.identity)
    assert {memory.uid for memory in nodes.Memory.nodes.all()} == {fact, thought}
    assert nodes.Note.nodes.get_or_none(uid=stranger) is None
    reflection = nodes.Reflection.nodes.get(uid=thought)
    (source,) = reflection.derived_from.all()
    assert (type(source), source.uid, source.content) == (nodes.Note, fact, "A fact.")
    notes = nodes.Note.nodes
    for write in (
        source.save,
        source.delete,
        nodes.Note.create,
        lambda: source.relates_to.connect(reflection),
        lambda: notes.bulk_save([source]),
        lambda: notes.bulk_create({"content": "x"}),
        lambda: notes.bulk_create_or_update({"content": "x"}),
        lambda: notes.bulk_get_or_create({"content": "x"}),
    ):
        with refused("READ_ONLY"):
            write()
