import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.language.names import MOST_NAMES, key_of, names_in, phrases_in, shortens


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We asked Dr. Ngozi Okafor about HX-412.", ["Dr. Ngozi Okafor", "HX-412"]),
        ("it calls `parse_config()` in src/app.py", ["parse_config", "src/app.py"]),
        ("see [[Kiln schedule|the plan]] and https://example.org/Some/Page", ["Kiln schedule"]),
        ("The build is slow. Sometimes it is well-known to hang.", []),
        ("Backups of PostgreSQL run nightly.", ["Backups of PostgreSQL", "PostgreSQL"]),
        ("run this:\n```\nclass Hidden Name\n```", []),
    ],
)
def test_names_are_found_by_their_form(text, names):
    assert sorted(name.text for name in names_in(text)) == sorted(names)


def test_spellings_share_a_key_and_versions_do_not():
    assert len({key_of(name) for name in ("billing-api", "Billing API", "BillingApi", "the billing api")}) == 1
    assert len({key_of(name) for name in ("Python 3.1", "Python 31", "C", "C++", "C#")}) == 5


@pytest.mark.parametrize(
    ("short", "full", "fits"),
    [
        ("Dr. Okafor", "Ngozi Okafor", True),
        ("N. Okafor", "Ngozi A. Okafor", True),
        ("Chidi Okafor", "Ngozi A. Okafor", False),
        ("app.py", "src/app.py", True),
        ("app.py", "src/webapp.py", False),
    ],
)
def test_a_short_name_stands_only_for_a_full_one_that_fits(short, full, fits):
    assert shortens(short, full) is fits


@given(st.text(st.sampled_from([*"aAbB Z.-_/'`[]()\n1é東"]), max_size=60) | st.text(max_size=60))
def test_any_text_gives_names_with_distinct_keys_and_phrases_that_it_holds(text):
    keys = [name.key for name in names_in(text, title=text[:20])]
    assert all(keys)
    assert len(set(keys)) == len(keys) <= MOST_NAMES
    assert all(phrase.start < phrase.end for phrase in phrases_in(text).values())
