"""Diaries from the history."""

import io
import os
import subprocess
import sys
from datetime import date, datetime
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer import StreamerError, diary
from streamer.core.modes import RIDE
from streamer.diaries.parts import SLIVER_S, parts_of
from streamer.timeline.changes import Classified
from streamer.timeline.entries import DiaryLeg, Hole, LabelSpan, Timeline
from streamer.timeline.spans import seconds_within
from tests.diaries.stored import MORNING, apply, columns, store
from tests.processes import error_of, streamer

DAY = 86_400
COMMUTE = [("walk", 100), ("car", 300), ("walk", 100)]


def test_a_label_that_is_a_few_seconds_off_leaves_the_legs_whole(state):
    store(state, COMMUTE, [("bus", 102, 407)])
    assert columns(diary(), "mode start end label labelled_seconds part") == [
        ("walk", 0, 100, "", 0, 1),
        ("car", 100, 400, "bus", 298, 1),
        ("walk", 400, 500, "", 0, 1),
    ]


def test_a_label_on_some_of_a_leg_has_its_own_row_and_coverage(state):
    leg = DiaryLeg(MORNING, MORNING + 600, "car", RIDE, 0.9, 0.9, MORNING)
    apply(state, Classified("p", [leg], [Hole(MORNING + 20, MORNING + 80, "too slow")]))
    store(state, [], [("bus", 0, 120), ("tram", 300, 308)])
    assert columns(diary(), "start end label part coverage hole_seconds hole_reason") == [
        (0, 120, "bus", 1, 0.5, 60, "too slow"),
        (120, 300, "", 2, 1, 0, ""),
        (300, 308, "tram", 3, 1, 0, ""),
        (308, 600, "", 4, 1, 0, ""),
    ]


@given(st.sets(st.integers(0, 300), min_size=2), st.sets(st.integers(0, 300)))
def test_parts_cover_the_legs_once_and_a_label_reaches_only_a_sliver_past_itself(cuts, taps):
    legs = [DiaryLeg(*edges, "car", RIDE, 1, 1, 0) for edges in pairwise(sorted(cuts))]
    labels = [LabelSpan(*edges, str(edges)) for edges in pairwise(sorted(taps))][::2]
    parts = parts_of(Timeline(legs, [], labels))
    assert all(first.end <= second.start for first, second in pairwise(parts))
    assert sum(part.seconds for part in parts if part.leg) == max(cuts) - min(cuts)
    for part in parts:
        said = [label for label in labels if label.mode == part.label]
        assert part.labelled_seconds == seconds_within(said, part.start, part.end)
        assert not said or part.seconds - part.labelled_seconds < 4 * SLIVER_S


def test_holes_are_columns_unless_they_are_labelled_or_asked_for(state):
    plan = [("walk", 120), ("too slow", 720), ("walk", 60), (None, 600), ("walk", 60)]
    store(state, [*plan, ("frozen sensor", 200)], [("train", 1000, 1400)])
    assert columns(diary(), "mode label start seconds gap_seconds gap_reason") == [
        ("walk", "", 0, 120, 720, "too slow"),
        ("walk", "", 840, 60, 100, "no samples"),
        ("", "train", 1000, 400, 100, "no samples"),
        ("walk", "", 1500, 60, 200, "frozen sensor"),
    ]
    rows = diary(holes=True)
    assert all(first["end"] == second["start"] for first, second in pairwise(rows))
    assert columns([row for row in rows if not row["part"]], "label hole_reason seconds") == [
        ("", "too slow", 720),
        ("", "no samples", 100),
        ("train", "no samples", 400),
        ("", "no samples", 100),
        ("", "frozen sensor", 200),
    ]


def test_a_trip_lies_between_stays_and_has_its_waits_and_short_holes(state):
    out = [("walk", 400), ("still", 300), ("car", 200), (None, 180), ("car", 100), ("walk", 60)]
    back = [("walk", 600), ("bus", 20), ("walk", 60), (None, 1000), ("walk", 50), ("still", 60)]
    store(state, [("still", 1000), *out, ("still", 900), *back], [("bus", 1702, 2180)])
    names = "main_mode modes seconds wait_seconds hole_seconds labelled_seconds before after"
    assert columns(diary(by="trip"), names) == [
        ("bus", "walk>bus>walk", 1240, 300, 180, 478, "stay", "stay"),
        ("walk", "walk>bus>walk", 680, 0, 0, 0, "stay", "hole"),
        ("walk", "walk", 50, 0, 0, 0, "hole", "hole"),
    ]
    assert [len(diary(by="trip", stay=minutes)) for minutes in (4, 16, 20)] == [4, 2, 1]


def test_a_ride_that_is_labelled_still_is_no_trip(state):
    store(state, [("still", 1000), ("bus", 300), ("still", 1000)], [("still", 1003, 1298)])
    assert diary(by="trip") == []
    assert columns(diary(by="day"), "trips seconds_still seconds_bus") == [(0, 2295, 5)]


@pytest.mark.parametrize(
    ("eve", "hours"), [("2025-03-29T23:00+01", 23), ("2025-10-25T23:00+02", 25)]
)
def test_days_split_at_midnight_and_follow_the_clocks(state, eve, hours):
    plan = [("car", 7200), ("still", 3600 * (hours - 1)), (None, DAY), ("walk", 864)]
    store(state, plan, [("ferry", 0, 600)], start=datetime.fromisoformat(eve).timestamp())
    days = diary(by="day", tz="Europe/Paris")
    assert columns(days, "seconds trips completeness seconds_car seconds_ferry") == [
        (DAY, 1, 0.0417, 3000, 600),
        (3600 * hours, 0, 1, 3600, 0),
        (DAY, 0, 0, 0, 0),
        (DAY, 1, 0.01, 0, 0),
    ]
    assert [day["unknown_seconds"] for day in days] == [DAY - 3600, 0, DAY, DAY - 864]
    assert days[0]["date"] == eve[:10]


@pytest.mark.filterwarnings("error")
def test_the_command_s_times_load_in_pandas_across_a_change_of_the_clocks(state):
    night = datetime.fromisoformat("2025-10-26T02:30+02:00").timestamp()
    store(state, [("walk", 100.4), ("still", 3499.6), ("bus", 60)], device="=p", start=night)
    printed = streamer("diary", env=os.environ | {"TZ": "Europe/Paris"}).stdout
    legs = pd.read_csv(io.StringIO(printed))
    assert [time.timestamp() - night for time in pd.to_datetime(legs.start_time)] == [0, 100, 3600]
    assert pd.to_datetime(legs.end_time).dt.tz.utcoffset(None).seconds == 7200
    assert list(pd.to_datetime(legs.start_local).dt.hour) == [2, 2, 2]
    assert set(legs.device) == {"'=p"}


def test_a_row_is_the_same_whatever_period_it_is_asked_for_in(state):
    voyage = [("car", DAY / 2), ("still", 60)] * 20
    store(state, [("walk", 60), (None, 9 * DAY), *voyage, ("still", 9 * DAY)])
    for by in "leg", "trip", "day":
        everything = diary(by=by, tz="UTC")
        for day in date(2025, 6, 2), date(2025, 6, 16), date(2025, 6, 21):
            rows = diary(by=by, start=day, end=day, tz="UTC")
            assert rows
            assert all(row in everything for row in rows)
    assert columns(diary(by="day", start="2025-06-06", end="2025-06-06"), "completeness") == [(0,)]


@pytest.mark.parametrize(
    ("start", "end", "modes"),
    [
        ("2025-06-02T10:02", None, ["car", "walk"]),
        (None, "2025-06-02 08:01:40Z", ["walk"]),
        (pd.Timestamp("2025-06-02 10:07"), "2025-06-02", ["walk"]),
        (MORNING + 100, str(MORNING + 400), ["car"]),
        (None, "2025-06-01", []),
    ],
)
def test_a_period_is_in_the_zone_and_a_last_date_counts(state, start, end, modes):
    store(state, COMMUTE)
    store(state, COMMUTE, device="q")
    rows = diary(device="p", start=start, end=end, tz="Europe/Paris")
    assert [row["mode"] for row in rows] == modes


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tz": "Mars/Olympus"}, "not a time zone"),
        ({"tz": "Europe"}, "not a time zone"),
        ({"start": "monday"}, "not a time"),
        ({"start": "2025"}, "not a time"),
        ({"end": "9999-12-31"}, "not a time"),
        ({"start": "2025-06-03", "end": "2025-06-02"}, "does not end after"),
        ({"stay": float("nan")}, "a stay must last"),
        ({"by": "week"}, "choose leg, trip or day"),
        ({"by": "day", "holes": True}, "only a diary by leg"),
        ({"device": "q"}, "no device 'q'"),
        ({"device": "\udcff"}, "cannot be a device id"),
    ],
)
def test_a_mistake_is_named(state, options, words):
    store(state, COMMUTE)
    with pytest.raises(StreamerError, match=words):
        diary(**options)


def test_reading_makes_no_history(state):
    assert "there is no history in" in error_of("diary")
    assert not state.exists()


def test_reading_the_history_loads_nothing_heavy(state):
    store(state, COMMUTE)
    script = "import sys, streamer.server.diary; streamer.diary(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "onnxruntime", "polars"} & set(loaded)
