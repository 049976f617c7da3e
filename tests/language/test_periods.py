from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.language.intents import read_intent
from substrate.language.periods import Window, named_period, window
from substrate.model import clock
from tests.support import refused

NOW = datetime(2026, 2, 18, 15, tzinfo=UTC)
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC))
WORDS = "last this past in of ago yesterday week days year May sept winter friday two 0 29 31st 999 2024 2024-02-30"


@pytest.mark.parametrize(
    ("query", "start", "end"),
    [
        ("what broke last March", "2025-03-01", "2025-04-01"),
        ("last January", "2026-01-01", "2026-02-01"),
        ("trips in 2023", "2023-01-01", "2024-01-01"),
        ("yesterday's bug", "2026-02-17", "2026-02-18"),
        ("last week", "2026-02-09", "2026-02-16"),
        ("two months ago", "2025-12-01", "2026-01-01"),
        ("on 4th of July, 2022", "2022-07-04", "2022-07-05"),
        ("Sept 3 2021", "2021-09-03", "2021-09-04"),
        ("2024-02-29 outage", "2024-02-29", "2024-03-01"),
        ("last friday", "2026-02-13", "2026-02-14"),
        ("what did we do on Monday", "2026-02-16", "2026-02-17"),
        ("which test failed on Wednesday", "2026-02-18", "2026-02-19"),
        ("last Wednesday", "2026-02-11", "2026-02-12"),
        ("the deploy of Monday last week", "2026-02-09", "2026-02-10"),
        ("what has changed since Monday", "2026-02-16", "2026-02-19"),
        ("bugs since December", "2025-12-01", "2026-02-19"),
        ("the day before yesterday", "2026-02-16", "2026-02-17"),
        ("in the last two weeks", "2026-02-04", "2026-02-19"),
        ("over the weekend", "2026-02-14", "2026-02-16"),
    ],
)
def test_the_time_that_a_query_names(query, start, end):
    period = named_period(query, NOW)
    assert (period.start.date().isoformat(), period.end.date().isoformat()) == (start, end)


@pytest.mark.parametrize(
    "query",
    [
        "it may fail",
        "ZX-2023 is open",
        "error 2024",
        "31 February 2023",
        "the market",
        "who leads the Monday meeting",
        "a last minute fix",
    ],
)
def test_what_names_no_time(query):
    assert named_period(query, NOW) is None


@given(st.lists(st.sampled_from(WORDS.split()), max_size=5), MOMENTS, MOMENTS)
def test_any_words_name_no_time_or_one_with_a_length(words, now, at):
    period = named_period(" ".join(words), now)
    if period:
        assert period.start < period.end <= period.reach[1]
        assert period.closeness(period.start) == 1
        assert 0 <= period.closeness(at) <= 1


@given(st.sampled_from(["week", "month", "year"]), MOMENTS)
def test_the_last_one_ends_where_this_one_starts(unit, now):
    last, this = named_period(f"last {unit}", now), named_period(f"this {unit}", now)
    assert last.end == this.start <= now < this.end


@given(MOMENTS)
def test_a_day_is_the_same_however_it_is_written(day):
    wordings = [f"{day:%Y-%m-%d}", f"{day.day} {day:%B %Y}", f"{day:%b} {day.day}, {day.year}"]
    yesterday = named_period("yesterday", day + timedelta(days=1))
    assert {named_period(text, NOW).start for text in wordings} == {yesterday.start}


def test_a_date_lingers_for_longer_than_it_is_announced_and_yesterday_does_neither():
    dated, day = named_period("2026-02-17", NOW), timedelta(days=1)
    assert 1 > dated.closeness(dated.end + day) > dated.closeness(dated.start - day) > 0
    assert named_period("yesterday", NOW).closeness(NOW) == 0


def test_a_time_is_alone_when_nothing_else_is_asked():
    assert read_intent("what happened yesterday?", named_period("what happened yesterday?", NOW)).broad
    assert not read_intent(
        "which cheese did we buy yesterday?", named_period("which cheese did we buy yesterday?", NOW)
    ).broad


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026-02-03", "2026-02-03T00:00", "2026-02-04T00:00"),
        ("2026-02-03T09:30:00+01:00", "2026-02-03T08:30", "2026-02-03T08:30"),
        ("2026-02-03 09:30", "2026-02-03T09:30", "2026-02-03T09:30"),
        ("2026-01", "2026-01-01T00:00", "2026-02-01T00:00"),
        ("2025", "2025-01-01T00:00", "2026-01-01T00:00"),
        (" Yesterday ", "2026-02-17T00:00", "2026-02-18T00:00"),
        ("last week", "2026-02-09T00:00", "2026-02-16T00:00"),
        ("Thursday", "2026-02-12T00:00", "2026-02-13T00:00"),
        ("3 days ago", "2026-02-15T00:00", "2026-02-16T00:00"),
        ("two weeks ago", "2026-02-04T00:00", "2026-02-05T00:00"),
        ("an hour ago", "2026-02-18T14:00", "2026-02-18T14:00"),
        ("7d", "2026-02-11T00:00", "2026-02-12T00:00"),
        ("the last 24 hours", "2026-02-17T15:00", "2026-02-19T00:00"),
        ("March", "2025-03-01T00:00", "2025-04-01T00:00"),
        ("22 December", "2025-12-22T00:00", "2025-12-23T00:00"),
        ("now", "2026-02-18T15:00", "2026-02-18T15:00"),
    ],
)
def test_a_window_holds_the_whole_of_both_its_ends(text, start, end):
    found = window(text, text, clock.instant(NOW))
    assert (found.start[:16], found.end[:16]) == (start, end)
    assert found.start < found.end


def test_a_window_is_open_where_no_end_is_given():
    assert window(None, None, clock.instant(NOW)) == Window()
    assert window("today", None, clock.instant(NOW)).end == clock.FOREVER


@pytest.mark.parametrize("text", ["soon", "2026-02-30", "yesterday or so", "9999 years ago", "12", "next Friday"])
def test_what_is_no_time_is_refused_by_its_name(text):
    with refused("INVALID_ARGUMENT", "until .* is not a time; write"):
        window(None, text, clock.instant(NOW))


def test_ends_in_the_wrong_order_are_refused():
    with refused("INVALID_ARGUMENT", "swap them"):
        window("today", "yesterday", clock.instant(NOW))
