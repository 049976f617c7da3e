"""Days are the caller's, wherever the service runs, and a time that is shown has its zone."""

import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from substrate.cli.common import results_text
from substrate.model import clock
from substrate.ui import words
from tests.support import chat_file, refused, texts

AUCKLAND, LOS_ANGELES = "Pacific/Auckland", "America/Los_Angeles"


@contextmanager
def living_in(zone):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            yield
    finally:
        time.tzset()


def set_clock(world, now):
    world.wait(clock.seconds_between(world.now(), clock.parse(now)) / 3600)


@pytest.mark.parametrize(("zone", "offset"), [(AUCKLAND, "+13:00"), (LOS_ANGELES, "-08:00"), ("XYZ-5:45", "+05:45")])
def test_yesterday_is_the_callers_day(world, tmp_path, zone, offset):
    said = {"Planted ferns.": "30T15:00", "Fixed the lift.": "31T09:00", "Painted the shed.": "31T23:30"}
    set_clock(world, f"2026-01-01T02:20{offset}")
    with living_in(zone):
        owner = world.operator()
    messages = [{"text": text, "at": f"2025-12-{at}:00{offset}"} for text, at in said.items()]
    owner.import_path(chat_file(tmp_path / "chat.jsonl", messages))
    yesterdays = {"Fixed the lift.", "Painted the shed."}
    for day in ("yesterday", "2025-12-31", "Wednesday"):
        assert set(texts(owner.list_memories({"since": day, "until": day}))) == yesterdays
        assert set(texts(owner.recall(since=day, until=day))) == yesterdays
    assert {r.text for r in owner.recall("what did we do yesterday").results if r.score > 0.5} == yesterdays
    assert owner.diff("yesterday").since == clock.parse(f"2025-12-31T00:00{offset}")


def test_a_bare_date_is_the_callers_and_a_time_with_no_zone_is_utc():
    with living_in(AUCKLAND):
        read = [
            clock.parse_local(text)[:16] for text in ("2026-01-05", "2026-01-05T10:00", "2026-01-05 10:00 UTC+13:00")
        ]
    assert read == ["2026-01-04T11:00", "2026-01-05T10:00", "2026-01-04T21:00"]


def test_each_reader_of_a_handoff_is_shown_their_own_time(world, ada):
    set_clock(world, "2025-12-31T13:09:00Z")
    ada.checkpoint("Round the cart total")
    for zone, shown in ((AUCKLAND, "2026-01-01 02:09 UTC+13:00]"), ("UTC", "2025-12-31 13:09 UTC]")):
        with living_in(zone):
            reader = world.agent("bo")
        assert shown in reader.briefing()


def test_a_date_that_was_typed_is_shown_as_that_date(world, tmp_path):
    (tmp_path / "2025-01-06.md").write_text("Planted the ferns by the window.")
    with living_in(LOS_ANGELES):
        owner = world.operator()
        owner.remember("The lift is out of order.", valid_from="2025-01-05")
        owner.import_path(tmp_path / "2025-01-06.md")
        ferns, lift = owner.recall().results
        assert (ferns.at, lift.at) == ("2025-01-06T08:00:00Z", "2025-01-05T08:00:00Z")
        assert "  2025-01-05  " in results_text(owner.recall("lift"))
        assert words.minute("2025-01-05T03:00:00Z") == "4 Jan 2025, 19:00 UTC-08:00"


def test_a_day_on_which_the_clocks_change_is_whole(world):
    set_clock(world, "2025-03-10T12:00-07:00")
    with living_in(LOS_ANGELES):
        owner = world.operator()
    changes = owner.diff("yesterday", "yesterday")
    assert (changes.since[:16], changes.until[:16]) == ("2025-03-09T08:00", "2025-03-10T07:00")


@given(st.datetimes(datetime(1980, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)), st.timezone_keys())
def test_a_time_that_is_shown_can_be_typed_back(moment, name):
    at = clock.instant(moment.replace(second=0, microsecond=0))
    assert clock.parse(clock.minute(at, clock.read_zone(f"+00:00[{name}]"))) == at


def test_an_unknown_name_gives_way_to_the_offset_and_no_zone_at_all_is_refused(ada):
    assert clock.minute("2025-01-05T03:00:00Z", clock.read_zone("+02:00[Mars/Olympus]")).endswith("05:00 UTC+02:00")
    ada._caller["zone"] = "teatime"
    with refused("INVALID_ARGUMENT", "zone 'teatime' is not a time zone"):
        ada.recall()


@pytest.mark.parametrize(("times", "acts"), [(("01T23:00", "02T09:00"), []), (("01T09:00", "01T18:00"), ["merge"])])
def test_the_curators_today_is_the_callers_day(world, times, acts):
    for at in times:
        set_clock(world, f"2040-01-{at}+13:00")
        world.agent().remember("We deployed today.")
    with living_in(AUCKLAND):
        owner = world.operator()
    assert [step.act for step in owner.curate().steps] == acts
