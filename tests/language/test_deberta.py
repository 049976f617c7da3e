import numpy as np
import pytest

from substrate.home.settings import DEFAULT_JUDGE
from substrate.language.models import REVISIONS, ModelProcess

PAIRS = [
    ("The cache is shared between workers.", "The cache is not shared between workers."),
    ("We moved CI to Buildkite, 東京 first.", "CI runs on Buildkite."),
    ("The build is slow. " * 40, "Mira likes tea."),
]


@pytest.mark.slow
def test_the_default_judge_gives_the_verdicts_of_its_publishers_code(judge):
    assert len(REVISIONS[DEFAULT_JUDGE]) == 40
    reference = ModelProcess("CrossEncoder", DEFAULT_JUDGE)
    try:
        labels = list(reference.call("labels"))
        expected = reference.call("predict", PAIRS, apply_softmax=True)
    finally:
        reference.close()
    for label in ("entailment", "contradiction"):
        assert np.allclose(judge.odds(label, PAIRS), expected[:, labels.index(label)], atol=0.01)
    assert judge.odds("contradiction", PAIRS).argmax() == 0
