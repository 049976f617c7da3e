from substrate.graph import nodes
from tests.support import refused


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
    assert [memory.uid for memory in source.supports] == [thought]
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
