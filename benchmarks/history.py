"""Diaries from a year of simulated history for 100 devices, in wall-clock time."""

import math
import random
import shutil
from datetime import date, timedelta

import httpx
from playwright.sync_api import sync_playwright

import streamer
from benchmarks.common import Row, command_time, shown, wall_time
from streamer.core.limits import NO_SAMPLES
from streamer.core.modes import FOOT, RIDE, STILL
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.database import FILE, Database
from streamer.storage.history.reader import History
from streamer.storage.history.summary.summariser import Summariser
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Classified, Labelled
from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.labels import GivenLabel
from tests.processes import service

DEVICES = 100
DAYS = 365
FIRST_DAY = date(2025, 1, 1)
FIRST_MIDNIGHT = 1_735_689_600
TRIPS_A_DAY = 8
STUDY_DEVICES = 1000
STUDY_DAYS = 30
DAYS_TRIED = 100
ZONE = "Europe/Paris"


def simulated_days(device, days):
    """Each day has 40 legs, 8 holes and 8 labels."""
    chance = random.Random(device)
    legs = []
    holes = []
    labels = []
    period = DAY_S / TRIPS_A_DAY
    for number in range(days * TRIPS_A_DAY):
        start = FIRST_MIDNIGHT + number * period
        ride = chance.choice(["bike", "car", "bus", "train"])
        plan = [("walk", FOOT), ("still", STILL), (ride, RIDE), ("walk", FOOT), ("still", STILL)]
        edges = [start]
        for _ in plan[1:]:
            edges.append(round(edges[-1] + chance.uniform(120, 800), 3))
        edges.append(start + period)
        for (mode, kind), begins, ends in zip(plan, edges, edges[1:], strict=False):
            legs.append(DiaryLeg(begins, ends, mode, kind, 0.9, 0.9, 0.0))
        holes.append(Hole(edges[2] + 30, edges[2] + 60, NO_SAMPLES))
        labels.append(Labelled(device, GivenLabel(edges[2] + 3, ride, until=edges[3] + 2)))
    return [Classified(device, legs, holes), *labels]


def over_days(work):
    """The median and the slowest of one call each, for different devices and days."""
    chance = random.Random(0)
    spent = []
    for _ in range(DAYS_TRIED):
        device = f"p{chance.randrange(DEVICES):02}"
        day = FIRST_DAY + timedelta(chance.randrange(DAYS))
        spent.append(wall_time(work, device, day.isoformat(), times=1))
    spent.sort()
    return shown(spent[len(spent) // 2]), f"the slowest of {DAYS_TRIED}: {shown(spent[-1])}"


def run(_xyz, folder):
    yield from study(folder / "study")
    database = Database(folder)
    for number in range(DEVICES):
        HistoryWriter(database).apply(simulated_days(f"p{number:02}", DAYS))
    Summariser(History(database)).work(math.inf)
    database.close()
    size = (folder / FILE).stat().st_size
    yield Row(f"A year of simulated history for {DEVICES} devices", f"{size / 1e6:.0f} MB")
    yield from through_python(folder)
    yield from through_http(folder)
    day = ["--from", "2025-06-01", "--to", "2025-06-01"]
    yield Row("`diary`, a device's day", shown(command_time("diary", "--device", "p07", *day)))
    for by in "leg", "day":
        yield Row(
            f"`diary --by {by}`, all of it", shown(command_time("diary", "--by", by, times=1))
        )


def study(folder):
    folder.mkdir()
    database = Database(folder)
    for number in range(STUDY_DEVICES):
        HistoryWriter(database).apply(simulated_days(f"p{number:03}", STUDY_DAYS))
    spent = wall_time(Summariser(History(database)).work, math.inf, times=1)
    database.close()
    yield Row(f"Summarising {STUDY_DAYS} days of {STUDY_DEVICES:,} devices", shown(spent))
    yield from study_in_a_browser(folder)


def study_in_a_browser(folder):
    period = f"from={FIRST_DAY}&to={FIRST_DAY + timedelta(STUDY_DAYS - 1)}"
    with service("--mqtt-port", 0, "--state", folder) as running, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(timezone_id=ZONE)

        def load():
            page.goto(f"{running.web}/#view=study&{period}")
            page.wait_for_function("() => document.querySelector('#grid-rows a')")

        yield Row("The study in Chromium, first after a start", shown(wall_time(load, times=1)))
        spent = wall_time(httpx.get, f"{running.web}/api/study?{period}&tz={ZONE}")
        yield Row("`/api/study`, with every device's row", shown(spent))


def through_python(folder):
    diary = streamer.diary
    for by in "leg", "trip", "day":

        def one_day(device, day, by=by):
            assert diary(by=by, device=device, start=day, end=day, tz=ZONE, state=folder)

        yield Row(f"`streamer.diary`, a device's day by {by}", *over_days(one_day))
    of_all = wall_time(diary, start="2025-06-01", end="2025-06-01", state=folder)
    yield Row(f"The same by leg, for all {DEVICES}", shown(of_all))


def through_http(folder):
    with service("--mqtt-port", 0, "--state", folder) as running:
        with httpx.Client(base_url=running.web, timeout=60) as web:

            def one_day(device, day):
                period = {"from": day, "to": day, "tz": ZONE}
                web.get(f"/api/devices/{device}/legs.csv", params=period).raise_for_status()

            yield Row("`legs.csv`, a device's day", *over_days(one_day))
            yield Row("The same, its year", shown(wall_time(web.get, "/api/devices/p07/legs.csv")))
