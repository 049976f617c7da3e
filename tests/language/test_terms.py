from hypothesis import given
from hypothesis import strategies as st

from substrate.language.terms import identifiers, index_terms, query_terms


@given(st.text())
def test_terms_are_never_lucene_syntax_and_a_text_finds_itself(text):
    terms = query_terms(text) + identifiers(text)
    assert not set("".join(terms)) & set('+-&|!(){}[]^"~*?:\\/ \t\n\u3000')
    assert not {"AND", "OR", "NOT", ""} & set(terms)
    assert set(terms) <= set(index_terms(text))
