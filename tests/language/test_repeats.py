import pytest

from substrate.language.repeats import are_repeats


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
