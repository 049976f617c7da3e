"""A subject that very many memories name is listed by a shorter road, which must give the same pages."""

import random

import pytest

from substrate.memory import subjects


@pytest.mark.parametrize("ties_of_a_hub", [0, 10_000])
def test_the_short_road_gives_the_same_pages(world, monkeypatch, ties_of_a_hub):
    chance, ada = random.Random(ties_of_a_hub), world.agent(project="shop")
    for n in range(24):
        about = chance.choice([None, None, "Kestrel Gateway"])
        kind, project = chance.choice(["fact", "decision", "message"]), chance.choice(["shop", "shop", "blog"])
        text = f"We saw error {n * 37} once, which came up with Kestrel Gateway."
        stored = ada.remember(text, kind=kind, project=project, about=about)
        if chance.random() < 0.2:
            ada.forget(stored.id)

    def pages():
        found = [ada.recall(about="Kestrel Gateway", limit=2)]
        while found[-1].cursor:
            found.append(ada.recall(about="Kestrel Gateway", limit=2, cursor=found[-1].cursor))
        return found

    exact = pages()
    for name, value in {"_MANY_TIES": 20, "_TIES_OF_A_HUB": ties_of_a_hub, "_SAMPLED": 20, "_LEADING": 3}.items():
        monkeypatch.setattr(subjects, name, value)
    short = pages()
    assert [page.results for page in short] == [page.results for page in exact]
    assert (exact[0].subject.estimated, short[0].subject.estimated, short[-1].subject.estimated) == (None, True, None)
    assert (short[0].subject.name, short[0].subject.memories) == (exact[0].subject.name, exact[0].subject.memories)
