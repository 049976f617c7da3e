"""The optional cross-encoder pass."""

import logging

import numpy as np

from substrate.recall.models import TorchModel

_log = logging.getLogger(__name__)


class Reranker:
    depth = 30

    def __init__(self, name: str) -> None:
        self._model = TorchModel("CrossEncoder", name)

    def scores(self, query: str, passages: list[str]) -> list[float] | None:
        """From 0 to 1, or None when the model fails and the first ranking must do."""
        if not passages:
            return None
        try:
            logits = self._model.call("predict", [(query[:2000], passage) for passage in passages])
        except Exception:
            _log.exception("the reranker failed")
            return None
        low, span = logits.min(), np.ptp(logits)
        return [float((logit - low) / span) if span else 1.0 for logit in logits]
