import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.clients import jsonc

WORDS = st.sampled_from(["a", "b", "//", "/*", ",]", '"', "\\", "é\n"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner)
)
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n", ' // a "note", ]\n', "/* , } */"])


def written(value, draw):
    if isinstance(value, dict):
        members, ends = [f"{json.dumps(k)}{draw(GAPS)}:{draw(GAPS)}{written(v, draw)}" for k, v in value.items()], "{}"
    elif isinstance(value, list):
        members, ends = [written(item, draw) for item in value], "[]"
    else:
        return json.dumps(value)
    body = ",".join(draw(GAPS) + member + draw(GAPS) for member in members)
    comma = "," if members and draw(st.booleans()) else ""
    return ends[0] + body + comma + draw(GAPS) + ends[1]


@given(st.dictionaries(WORDS, VALUES), st.dictionaries(WORDS, VALUES), st.data())
def test_an_edited_text_holds_the_new_data_and_adding_keeps_every_comment(old, new, data):
    text = data.draw(GAPS) + written(old, data.draw) + data.draw(GAPS)
    assert (jsonc.loads(text), jsonc.edited(text, old)) == (old, text)
    assert jsonc.loads(jsonc.edited(text, new)) == new
    grown = jsonc.edited(text, new | old)
    assert jsonc.comments(jsonc.edited(grown, old)) == jsonc.comments(text)
    assert json.loads(jsonc.edited(json.dumps(old), new)) == new


@pytest.mark.parametrize("text", ["", "\ufeff", "// only this", "/* and this */\n"])
def test_a_text_with_no_value_gains_one(text):
    edited = jsonc.edited(text, {"a": 1})
    assert (jsonc.loads(edited), jsonc.comments(edited)) == ({"a": 1}, jsonc.comments(text))


@pytest.mark.parametrize("text", ["{,}", "[1,,]", '{"a": 1, "a": 2}', "{} /* open", "{a: 1}"])
def test_nothing_else_is_let_through(text):
    with pytest.raises(ValueError):
        jsonc.loads(text)
