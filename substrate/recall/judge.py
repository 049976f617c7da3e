"""A local entailment model: whether two texts say the same, or cannot both hold."""

from collections.abc import Sequence

from substrate.model.errors import SubstrateError
from substrate.recall.models import TorchModel
from substrate.runtime.settings import OFF

Pair = tuple[str, str]


class Judge:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model = TorchModel("CrossEncoder", name, humble=True)
        self._labels: list[str] = []

    def both_ways(self, label: str, pairs: Sequence[Pair], least: float) -> list[bool]:
        there = self.finds(label, pairs, least)
        back = iter(self.finds(label, [(b, a) for (a, b), found in zip(pairs, there, strict=True) if found], least))
        return [found and next(back) for found in there]

    def finds(self, label: str, pairs: Sequence[Pair], least: float) -> list[bool]:
        """For each (premise, hypothesis), whether `label`, entailment or contradiction, is at least so likely."""
        if not pairs or self.name == OFF:
            return [False] * len(pairs)
        try:
            self._labels = self._labels or [str(name).lower() for name in self._model.call("labels")]
            odds = self._model.call("predict", list(pairs), apply_softmax=True, batch_size=16)
            return [bool(chance >= least) for chance in odds[:, self._labels.index(label)]]
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
            raise SubstrateError(
                "JUDGE_FAILED", f"the entailment model does not work ({cause}); check the network and SUBSTRATE_JUDGE"
            ) from None

    def close(self) -> None:
        self._model.close()
