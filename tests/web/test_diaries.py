"""Diaries over HTTP, from a history that an earlier service left."""

import httpx
import pytest

from streamer import diary
from streamer.timeline.changes import Checkpoint
from tests.diaries.stored import MORNING, apply, columns, store, table
from tests.processes import service

FIRST_COLUMNS = "device,mode,start,end,seconds,start_time,end_time,confidence,coverage,"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    store(state, [("walk", 100), ("car", 300), ("still", 1000)] * 500, [("bus", 102, 400)])
    store(state, [("walk", 60)], device="q")
    apply(state, Checkpoint("q", MORNING + 61, "live", "", MORNING, 0, 60))
    return state


@pytest.fixture(scope="module")
def web(folder):
    with service("--mqtt-port", 0, "--web-port", 0, "--state", folder) as running:
        with httpx.Client(base_url=running.web, timeout=60) as client:
            yield client


def test_legs_csv_is_the_whole_diary_with_its_first_columns_in_place(web):
    text = web.get("/api/devices/p/legs.csv").text
    assert text.startswith(FIRST_COLUMNS)
    assert len(table(text)) == 1500
    ride = "p,car,100.0,400.0,300.0,2025-06-02 08:01:40+00:00,2025-06-02 08:06:40+00:00,0.9,1.0,bus"
    assert text.splitlines()[2].startswith(ride)
    assert table(web.get("/api/devices/nobody/legs.csv").text) == []


@pytest.mark.parametrize(
    "period",
    [
        f"from={MORNING + 100}&to={MORNING + 400}",
        "from=2025-06-02T10:02:00+02:00&to=2025-06-02T08:03Z",
        "from=2025-06-02T10:02&to=2025-06-02T10:03&tz=+02:00",
    ],
)
def test_a_period_narrows_it(web, period):
    assert columns(table(web.get(f"/api/devices/p/legs.csv?{period}").text), "mode") == [("car",)]


@pytest.mark.parametrize("by", ["leg", "trip", "day"])
def test_http_and_python_give_the_same_rows(web, folder, by):
    rows = diary(by=by, tz="Asia/Tokyo", state=folder)
    assert web.get(f"/api/{by}s.json?tz=Asia/Tokyo").json() == rows
    assert web.get(f"/api/devices/q/{by}s.json?tz=Asia/Tokyo").json()[0]["device"] == "q"
    assert len(table(web.get(f"/api/{by}s.csv?tz=Asia/Tokyo&device=p&device=q").text)) == len(rows)


@pytest.mark.parametrize("query", ["from=x", "to=1e999", "tz=../x", "stay=0", "holes=maybe"])
def test_a_mistake_is_a_bad_request(web, query):
    assert web.get(f"/api/legs.csv?{query}").status_code == 400


def test_a_device_that_is_not_in_memory_shows_its_legs_and_its_last_state(web):
    detail = web.get("/api/devices/q").json()
    assert columns(detail["legs"], "mode start end start_utc") == [("walk", 0, 60, MORNING)]
    for view in detail, web.get("/api/devices/q/mode").json():
        assert columns([view], "state mode last_seen") == [("stale", "walk", MORNING + 61)]
    assert web.get("/api/devices/nobody").status_code == 404
