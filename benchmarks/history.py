"""Diaries from a year of simulated history for 100 devices, in wall-clock time."""

import math
import random
import shutil
from contextlib import contextmanager
from datetime import date, timedelta

import httpx
from playwright.sync_api import sync_playwright

import streamer
from benchmarks.common import Row, beside, command_time, lasting, shown, wall_time
from streamer.core.limits import NO_SAMPLES
from streamer.core.modes import FOOT, RIDE, STILL
from streamer.formats.wallclock import DAY_S
from streamer.output.recording_file import write_recording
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
NIGHT_S = 2000
STUDY_DEVICES = 1000
STUDY_DAYS = 30
DAYS_TRIED = 100
ZONE = "Europe/Paris"


def simulated_days(device, days, trips_a_day=TRIPS_A_DAY):
    """Each trip has five legs, a hole and a label."""
    chance = random.Random(device)
    legs = []
    holes = []
    labels = []
    period = DAY_S / trips_a_day
    for number in range(days * trips_a_day):
        start = FIRST_MIDNIGHT + number * period
        if 0 < start % DAY_S < NIGHT_S:
            continue  # or many short trips would be a single one of 30 days
        ride = chance.choice(["bike", "car", "bus", "train"])
        plan = [("walk", FOOT), ("still", STILL), (ride, RIDE), ("walk", FOOT), ("still", STILL)]
        edges = [start]
        for _ in plan[1:]:
            edges.append(round(edges[-1] + chance.uniform(70, min(period / 5, 800)), 3))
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


def run(xyz, folder):
    yield from from_files(xyz, folder / "exports")
    yield from day_views(folder / "days")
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


def from_files(xyz, folder):
    hour = lasting(xyz, 3600)
    folder.mkdir()
    for hours in (2, 20):
        for number in range(hours):
            dated = streamer.Recording(hour.t + FIRST_MIDNIGHT + 7200 * number, hour.xyz)
            write_recording(folder / f"{number}.parquet", dated)
        ours = command_time("diary", folder)
        classify = command_time("classify", *folder.iterdir())
        yield beside(f"`diary` of {hours} files of an hour", ours, "`classify`", classify)


def day_views(folder):
    folder.mkdir()
    sizes = {f"{5 * trips}-legs": trips for trips in (TRIPS_A_DAY, 10 * TRIPS_A_DAY)}
    database = Database(folder)
    for device, trips in sizes.items():
        HistoryWriter(database).apply(simulated_days(device, STUDY_DAYS, trips))
    database.close()
    day = FIRST_DAY + timedelta(1)
    with in_a_browser(folder) as (web, page), httpx.Client(base_url=web) as client:

        def load(device):
            page.goto("about:blank")
            page.goto(f"{web}/#device={device}&day={day}")
            page.wait_for_function("() => document.querySelector('#days .shares *')")

        for device in sizes:
            request_s = wall_time(client.get, f"/api/devices/{device}/day?date={day}&tz={ZONE}")
            yield Row(f"A day of {device}: its request", shown(request_s))
            yield Row("The same, its page in Chromium", shown(wall_time(load, device)))


@contextmanager
def in_a_browser(folder):
    """The address of a service on this history, and a page."""
    with service("--mqtt-port", 0, "--state", folder) as running, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield running.web, browser.new_page(timezone_id=ZONE)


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
    with in_a_browser(folder) as (web, page):

        def load():
            page.goto(f"{web}/#view=study&{period}")
            page.wait_for_function("() => document.querySelector('#grid-rows a')")

        yield Row("The study in Chromium, first after a start", shown(wall_time(load, times=1)))
        spent = wall_time(httpx.get, f"{web}/api/study?{period}&tz={ZONE}")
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
