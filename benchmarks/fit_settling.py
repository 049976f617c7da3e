"""Fits substrate/language/settling.json: python -m benchmarks.fit_settling CLONE CLONE

The clones are those of entireio/cli and melagiri/code-insights. Their prompts are weighed beside our own messages, but
only ours give the model its words. All the labels are a model's.
"""

import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.harness import DATA, table
from benchmarks.published_sessions import numbered_events, open_clone, write_out
from substrate.home.typed_words import typed_words
from substrate.language.settling import WEIGHTS, features
from substrate.language.terms import flat
from substrate.model.ids import fingerprint

_FEWEST_MESSAGES = 3


def real_prompts(clones: list[str]) -> list[str]:
    """Those that were labelled: statements of 4 words to 600 characters."""
    prompts = []
    for path in clones:
        with tempfile.TemporaryDirectory() as scratch, open_clone(Path(path)) as clone:
            events = numbered_events(write_out(clone, Path(scratch, "transcripts")))
            prompts += [flat(typed_words(each.event.text)) for each in events if each.event.kind == "prompt"]
    return [text for text in dict.fromkeys(prompts) if len(text.split()) >= 4 and len(text) <= 600 and text[-1] != "?"]


def main() -> None:
    ours = [line.split("\t") for line in (DATA / "settling/messages.txt").read_text(encoding="utf-8").splitlines()]
    settling = set((DATA / "settling/real_digests.txt").read_text(encoding="utf-8").split())
    labelled = [(text, label == "1") for label, text in ours]
    labelled += [(text, fingerprint(text) in settling) for text in real_prompts(sys.argv[1:])]
    counts = Counter(feature for _, text in ours for feature in features(text))
    columns = {feature: n for n, feature in enumerate(sorted(f for f in counts if counts[f] >= _FEWEST_MESSAGES))}
    rows, labels = np.zeros((len(labelled), len(columns))), np.array([label for _, label in labelled])
    for row, (text, _) in zip(rows, labelled, strict=True):
        known = [columns[feature] for feature in features(text) if feature in columns]
        row[known] = 1 / math.sqrt(len(known) or 1)
    model = LogisticRegression(C=10, max_iter=1000)
    chosen = cross_val_predict(model, rows, labels, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    parts = {"ours": slice(len(ours)), "real": slice(len(ours), None)}
    found = {name: (chosen[part] & labels[part]).sum() for name, part in parts.items()}
    table(
        ["messages, five folds", "settling", "found", "nominated"],
        [[name, labels[part].sum(), found[name], chosen[part].sum()] for name, part in parts.items()],
    )
    model.fit(rows, labels)
    weights = {"": model.intercept_[0]} | dict(zip(columns, model.coef_[0], strict=True))
    WEIGHTS.write_text(
        json.dumps({name: round(weight, 2) for name, weight in weights.items()}) + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()
