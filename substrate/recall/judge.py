"""A local entailment model: whether two texts say the same, or cannot both hold."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from substrate.model.errors import SubstrateError
from substrate.recall.models import TorchModel
from substrate.runtime.settings import OFF

Pair = tuple[str, str]


class Judge:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model = TorchModel("CrossEncoder", name, humble=True)
        self._labels: list[str] = []

    def both_ways(self, label: str, pairs: Sequence[Pair], least: float | Sequence[float]) -> list[bool]:
        bars = np.broadcast_to(least, len(pairs))
        found = self.odds(label, pairs) >= bars
        found[found] = self.odds(label, [(b, a) for a, b in compress(pairs, found)]) >= bars[found]
        return list(map(bool, found))

    def odds(self, label: str, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        """For each (premise, hypothesis), how likely `label` is: entailment or contradiction."""
        if not pairs or self.name == OFF:
            return np.zeros(len(pairs))
        try:
            self._labels = self._labels or [str(name).lower() for name in self._model.call("labels")]
            odds = self._model.call("predict", list(pairs), apply_softmax=True, batch_size=16)
            return np.asarray(odds[:, self._labels.index(label)], np.float64)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise SubstrateError(
                "JUDGE_FAILED", f"the entailment model does not work ({cause}); check the network and SUBSTRATE_JUDGE"
            ) from None

    def close(self) -> None:
        self._model.close()
