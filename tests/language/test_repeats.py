import pytest

from substrate.language.repeats import are_repeats, same_point


@pytest.mark.parametrize(
    "other",
    [
        "The nightly job on Falcon keeps 8 copies of the audit log",
        "The nightly job on Heron keeps 7 copies of the audit log",
        "The nightly job on Falcon never keeps 7 copies of the audit log",
        "The nightly job on Falcon deletes 7 copies of the audit log",
        "The nightly job on Falcon keeps -7 copies of the audit log",
        "The audit job on Falcon keeps 7 copies of the nightly log",
        "The nightly job on Falcon keeps 7 copies of the Billing audit log",
    ],
)
def test_a_number_a_name_or_a_negation_is_never_a_repeat(other):
    assert not are_repeats("The nightly job on Falcon keeps 7 copies of the audit log", other)


def test_filler_letter_case_and_inflection_make_no_new_memory():
    assert are_repeats("Please run the migrations before a deploy.", "run migration before deploying")


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Always run the tests before you commit.", "Make sure to run tests before committing.", True),
        ("Run the tests before a commit.", "Run the tests after a commit.", False),
        ("Prefer tabs over spaces.", "Prefer spaces over tabs.", False),
        ("回答请简短。", "删除前请确认。", False),
        ("The suite on Windows ✅", "The suite on Windows ❌", False),
        ("Use mocks in tests.", "Avoid mocks in tests.", False),
        ("Never use mocks in tests.", "Avoid mocks in tests.", True),
        ("Wrap lines at 80 columns.", "Wrap lines at 120 columns.", False),
        ("Ask before you delete a branch.", "Ask before you delete a table.", False),
    ],
)
def test_texts_that_are_near_in_meaning_make_one_point_only_if_their_words_agree(first, second, same):
    assert same_point(first, second, 0.85) == same_point(second, first, 0.85) == same
    assert not same_point(first, second, None)
