import hashlib
import json
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from substrate.ledger.canonical import canonical, event_hash, record_digest
from substrate.model.records import STATE_PROPERTIES

PLAIN = st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
PROPERTIES = st.dictionaries(st.text("abcé"), PLAIN | st.lists(PLAIN, max_size=3), min_size=1, max_size=5)


def test_the_hashed_forms_are_fixed():
    assert canonical({"b": [1, 0.5, True], "a": "é\n"}) == '{"a":"\\u00e9\\n","b":[1,0.5,true]}'
    hashed = b'{"labels":["Memory","Note"],"properties":{"content":"x","salt":"00"}}'
    properties = {"salt": "00", "content": "x", "identity": "any", "status": "archived"}
    assert record_digest(["Note", "Memory"], properties) == "sha256:" + hashlib.sha256(hashed).hexdigest()


@given(PROPERTIES)
def test_the_form_is_ascii_loses_nothing_and_knows_no_order(properties):
    form = canonical(properties)
    assert form.isascii()
    assert json.loads(form) == properties
    assert canonical(dict(reversed(properties.items()))) == form


@given(PROPERTIES)
def test_a_digest_covers_the_labels_and_every_property_but_the_state_and_the_identity(properties):
    digest = record_digest(["Note"], properties)
    assert record_digest(["Tattoo"], properties) != digest
    assert all(record_digest(["Note"], properties | {name: [value]}) != digest for name, value in properties.items())
    assert record_digest(["Note"], properties | dict.fromkeys([*STATE_PROPERTIES, "identity"], "any")) == digest


@given(PROPERTIES)
def test_a_hash_covers_all_of_an_event_but_itself_its_signature_and_the_identity(event):
    assert all(event_hash(event | {name: [value]}) != event_hash(event) for name, value in event.items())
    assert event_hash(event | dict.fromkeys(["hash", "signature", "identity"], "any")) == event_hash(event)


def test_values_that_only_look_alike_have_different_forms():
    alike = [1, 1.0, True, "1", [1], "2024-01-01", date(2024, 1, 1), repr(date(2024, 1, 1))]
    assert len({canonical(value) for value in alike}) == len(alike)
