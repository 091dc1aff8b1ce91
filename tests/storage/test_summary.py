"""The summary of a history, held against the diary by day."""

import math
import random
from collections import Counter
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

from streamer import diary
from streamer.core.limits import NO_SAMPLES
from streamer.core.modes import RIDE
from streamer.diaries.times import day_span
from streamer.storage.history.reader import History
from streamer.storage.history.summary.summariser import Summariser
from streamer.storage.history.summary.totals import totals_of
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Checkpoint, Classified, Labelled, Revised
from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.labels import GivenLabel

FIRST = date(2025, 3, 25)  # Paris changes its clocks on the 30th
START = 1_743_000_000.0


def leg(start, end, mode="bus", coverage=0.9, seam=False):
    return DiaryLeg(start, end, mode, RIDE, 0.9, coverage, 0.0, seam)


def checkpoint(open_leg):
    return Checkpoint("p", open_leg.end, "live", "", 0.0, 0.0, 0.0, open_leg)


def assert_agrees(state, zone="Europe/Paris"):
    history = History(state)
    Summariser(history).work(math.inf)
    dates = [FIRST + timedelta(days) for days in range(40)]
    days = [day_span(day, ZoneInfo(zone)) for day in dates]
    totals = totals_of(history.database, ["nobody", "p"], days)
    rows = {row["date"]: row for row in diary(by="day", device="p", tz=zone, state=state)}
    shares = [rows.get(str(day), {}).get("completeness", 0) for day in dates]
    assert totals.usable[1] / [day.seconds for day in days] == pytest.approx(shares, abs=3e-4)
    assert not totals.usable[0].any()
    modes = Counter()
    for row in rows.values():
        modes.update({key[8:]: row[key] for key in row if key.startswith("seconds_")})
    assert dict(+Counter(totals.modes)) == pytest.approx(dict(+modes), abs=0.2)


@pytest.mark.parametrize("zone", ["Europe/Paris", "Asia/Kathmandu", "America/St_Johns"])
def test_it_agrees_with_the_diary_after_each_kind_of_write(tmp_path, zone):
    chance = random.Random(zone)
    writer = HistoryWriter(History(tmp_path).database)
    now = START
    for _ in range(25):
        mode = chance.choice(["bus", "car", "train"])
        seam = chance.random() < 0.3
        end = now + chance.randrange(5000, 70_000)
        past = chance.randrange(int(START), int(end) - 3000)
        word = chance.choice(["ferry", "walk", ""])
        news = [
            Labelled("p", GivenLabel(past, word)),
            Labelled("p", GivenLabel(past, word, past + 2000, correction=True)),
            Revised("p", [leg(past, past + 900, "bike", seam=True)], [Hole(past, past + 900, "")]),
        ]
        writer.apply([checkpoint(leg(now, end, mode, seam=seam)), chance.choice(news)])
        assert_agrees(tmp_path, zone)
        hole = Hole(now + 100, now + 200, NO_SAMPLES)
        writer.apply([Classified("p", [leg(now, end, mode, seam=seam)], [hole])])
        now = end + chance.choice([0, 0, 600, 30_000])
    assert_agrees(tmp_path, zone)


def test_an_open_leg_that_grows_is_counted_with_its_labels_and_outdates_nothing(tmp_path):
    history = History(tmp_path)
    writer = HistoryWriter(history.database)
    labels = [GivenLabel(START + 65, "ferry"), GivenLabel(START + 900, "run", START + 2000)]
    writer.apply([checkpoint(leg(START, START + 60)), *(Labelled("p", one) for one in labels)])
    assert_agrees(tmp_path)
    writer.save([checkpoint(leg(START, START + 90_000))], [b""], "worker")
    assert Summariser(history).outdated() == 0
    assert_agrees(tmp_path)
    writer.save([checkpoint(leg(START, START + 90_008, "car"))], [b""], "worker")
    assert_agrees(tmp_path)


def test_it_is_made_for_a_history_that_lacks_it_and_is_pruned_and_erased(tmp_path):
    database = History(tmp_path).database
    writer = HistoryWriter(database)
    starts = [START + 40_000 * number for number in range(70)]
    writer.apply([Classified("p", [leg(at, at + 30_000, "zeppelin") for at in starts])])
    database.connection.executescript("DROP TABLE outdated; DROP TABLE summaries")
    assert_agrees(tmp_path)
    writer.prune(START + 500_000)
    (first,) = database.connection.execute("SELECT min(day) FROM summaries").fetchone()
    assert first * 86_400 >= START + 500_000
    assert_agrees(tmp_path)
    writer.erase("p")
    assert not any(b"zeppelin" in path.read_bytes() for path in tmp_path.glob("history*"))
