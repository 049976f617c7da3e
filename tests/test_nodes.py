import neomodel
import pytest

from substrate.graph import nodes
from substrate.model import records
from tests.support import refused

BOOKKEEPING = {"salt", "thread_id", "import_key"} | {
    name for name in records.STATE_PROPERTIES if name.startswith("state_")
}


@pytest.mark.parametrize("record", [records.Note, *records.MEMORY_TYPES.values()])
def test_the_neomodel_classes_have_the_real_schema(record):
    node = getattr(nodes, record.__name__)
    declared = {p.get_db_property_name(name) for name, p in node.defined_properties(aliases=False, rels=False).items()}
    assert declared == set(record.model_fields) - BOOKKEEPING | {"identity"}
    assert set(node.inherited_labels()) == set(record.labels)


def test_they_read_and_follow_links_and_refuse_to_write(world, ada, database):
    fact = ada.remember("A fact.").id
    thought = ada.reflect([fact], "A thought.").id
    neomodel.db.set_connection(driver=database._driver)
    reflection = nodes.Reflection.nodes.get(identity=world.identity, uid=thought)
    (source,) = reflection.derived_from.all()
    assert (type(source), source.uid, source.content) == (nodes.Note, fact, "A fact.")
    for write in (source.save, source.delete, lambda: source.relates_to.connect(reflection), nodes.Note.create):
        with refused("READ_ONLY"):
            write()
