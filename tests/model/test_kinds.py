"""The Literal types, the tables, the records and the neomodel classes tell of the same kinds and relations."""

from typing import get_args

import pytest
from neomodel.util import RelationshipDirection

from substrate.graph import nodes
from substrate.model import records
from substrate.model.kinds import KINDS, NOTE_KINDS, RELATION_GROUPS, RELATIONS, Kind, Relation

BOOKKEEPING = {"salt", "thread_id", "import_key"} | {
    name for name in records.STATE_PROPERTIES if name.startswith("state_")
}


def test_each_kind_and_each_relation_has_its_row():
    assert sorted(KINDS) == sorted(get_args(Kind))
    assert sorted(RELATIONS) == sorted(get_args(Relation))


def test_each_label_is_a_record_and_each_record_has_a_kind():
    labels = {row.label for row in KINDS.values()}
    assert {record.labels for record in records.Memory.__subclasses__()} == {("Memory", label) for label in labels}
    assert all(records.MEMORY_TYPES[kind].__name__ == row.label for kind, row in KINDS.items())
    assert {kind for kind, row in KINDS.items() if row.label == "Note"} == {
        *NOTE_KINDS,
        "cure",
        "instruction",
        "proposed_order",
        "unconfirmed_fact",
        "unconfirmed_order",
    }
    assert set(nodes.__all__) == labels | {"Memory", "Link", "connect"}


@pytest.mark.parametrize("record", dict.fromkeys(records.MEMORY_TYPES.values()))
def test_the_neomodel_classes_have_the_real_schema(record):
    node = getattr(nodes, record.__name__)
    declared = {p.get_db_property_name(name) for name, p in node.defined_properties(aliases=False, rels=False).items()}
    assert declared == set(record.model_fields) - BOOKKEEPING | {"identity"}
    assert set(node.inherited_labels()) == set(record.labels)


def test_each_relation_can_be_followed_both_ways_under_a_name_of_its_own():
    declared = nodes.Memory.defined_properties(aliases=False, properties=False)
    found = {name: (link.definition["relation_type"], link.definition["direction"]) for name, link in declared.items()}
    forwards = {relation: (relation.upper(), RelationshipDirection.OUTGOING) for relation in RELATIONS}
    backwards = {row.inverse: (relation.upper(), RelationshipDirection.INCOMING) for relation, row in RELATIONS.items()}
    assert found == forwards | backwards
    assert len(found) == 2 * len(RELATIONS)
    assert not any(found.keys() & record.model_fields.keys() for record in records.MEMORY_TYPES.values())


def test_what_retires_is_lineage_and_no_group_that_a_query_names_is_empty():
    assert all(row.lineage for row in RELATIONS.values() if row.retires)
    assert all(RELATION_GROUPS.values())
