"""The two clocks, held to a model that simply copies the whole store after every write."""

import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from substrate import SubstrateError
from substrate.model import clock
from tests.support import ids

YEARS = [clock.parse(f"{year}-01-01") for year in (2001, 2002, 2003, 2004, 2090)]
year = st.sampled_from(YEARS)
pick = st.integers(0, 50)
steps = st.one_of(
    st.tuples(st.just("remember"), year, st.none() | year),
    st.tuples(st.just("supersede"), pick, year),
    st.tuples(st.sampled_from(["correct", "forget", "unforget"]), pick, st.none()),
)


def apply(store, agent, step, text):
    """Do one step in both. Return whether the model allows it; the product raises when it does not."""
    action, first, second = step
    if action == "remember":
        if second and second <= first:
            return False, lambda: agent.remember(text, valid_from=first, valid_until=second)
        new = agent.remember(text, valid_from=first, valid_until=second).id
        store[new] = {"from": first, "until": second or clock.FOREVER, "state": "current"}
        return True, None
    target = list(store)[first % len(store)]
    old = store[target]
    act = {
        "supersede": lambda: agent.revise(target, text, "supersede", valid_from=second),
        "correct": lambda: agent.revise(target, text, "correct"),
        "forget": lambda: agent.forget(target, reason=text),
        "unforget": lambda: agent.unforget(target, reason=text),
    }[action]
    allowed = {"forget": ("current", "archived"), "unforget": ("archived",)}.get(action, ("current",))
    if old["state"] not in allowed or (action == "supersede" and second < old["from"]):
        return False, act
    new = act().id
    if action == "supersede":
        store[new] = {"from": second, "until": clock.FOREVER, "state": "current"}
        old.update(until=min(old["until"], second), state="past")
    elif action == "correct":
        store[new] = dict(old)
        old["state"] = "wrong"
    else:
        old["state"] = "archived" if action == "forget" else "current"
    return True, None


def true_at(store, time):
    return {key for key, m in store.items() if m["state"] in ("current", "past") and m["from"] <= time < m["until"]}


@settings(max_examples=20)
@given(st.lists(steps, min_size=3, max_size=8))
def test_every_lens_shows_what_the_naive_model_shows(new_world, script):
    world = new_world()
    agent, store, snapshots = world.operator(), {}, [(world.now(), {})]
    for n, step in enumerate([("remember", YEARS[1], None), *script]):
        allowed, attempt = apply(store, agent, step, f"Walrus fact {n}.")
        if allowed:
            snapshots.append((world.now(), copy.deepcopy(store)))
            continue
        try:
            attempt()
        except SubstrateError:
            continue
        raise AssertionError(f"{step} was not refused")
    for known_at, held in [*snapshots, (None, store)]:
        for as_of in [None, *YEARS]:
            expected = true_at(held, as_of or known_at or world.now())
            assert set(ids(agent.recall(as_of=as_of, known_at=known_at))) == expected
        assert set(ids(agent.recall("walrus", as_of=YEARS[2], known_at=known_at))) == true_at(held, YEARS[2])
    assert agent.verify().ok


def test_a_link_has_both_clocks_too(world, ada):
    a, b = (ada.remember(text, valid_from="2001-01-01").id for text in ("Walrus.", "Piano."))
    unlinked = world.now()
    ada.link(a, b, "relates_to", valid_from="2002-01-01")
    linked = world.now()
    ada.link(a, b, "relates_to", valid_until="2004-01-01")

    def shows_link(**lens):
        return bool(ada.recall("walrus", **lens).results[0].links)

    assert [shows_link(as_of=f"{year}-06-01") for year in (2001, 2003, 2005)] == [False, True, False]
    assert [shows_link(known_at=time) for time in (unlinked, linked, world.now())] == [False, True, False]


def test_record_time_never_runs_backwards_and_the_present_stays_visible(world, ada):
    first = ada.remember("Before the clock was set back.", valid_from="2020-01-01").id
    world.wait(-5)
    second = ada.remember("After it.").id
    assert ada.read(second).recorded_at > ada.read(first).recorded_at
    assert set(ids(ada.recall())) == {first, second}
    assert ada.verify().ok
