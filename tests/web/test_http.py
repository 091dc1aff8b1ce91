"""The HTTP interface of a running service."""

import csv
import io
import zipfile
from xml.etree import ElementTree

import httpx
import pytest

from streamer.replay.simulation import simulate
from streamer.web.dropped import MAX_UNPACKED_BYTES
from tests.formats import wire
from tests.processes import service
from tests.streams import frames

WALK = simulate([("walk", 8)])


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    with service("--mqtt-port", 0, "--web-port", 0, "--state", state) as running:
        with httpx.Client(base_url=running.web, timeout=60) as client:
            yield client


def post_all(web, url, stream):
    return [web.post(url, json=message) for message in stream.messages]


def upload(web, name, content):
    return web.post("/api/replays", params={"name": name}, content=content)


def test_ingest_answers_with_the_mode(web):
    for frame in frames(WALK):
        reply = web.post("/ingest/frames", content=frame).json()
    assert reply["mode"] == "walk"
    assert reply["code"] == 2
    assert reply["t"] == 8


@pytest.mark.parametrize("name", ["phyphox", "Sensor Logger, iOS"])
def test_ingest_takes_an_app_s_format_and_a_search_finds_the_device(web, name):
    replies = post_all(web, f"/ingest/{name}", wire.FORMATS[name](WALK))
    assert {reply.status_code for reply in replies} == {200}
    assert replies[-1].json()["mode"] == "walk"
    (listed,) = web.get("/api/devices", params={"search": name.upper()}).json()
    assert listed["device"] == name
    assert listed["state"] == "live"
    assert listed["mode"] == "walk"


def test_bad_requests_are_answered_with_their_cause(web):
    assert "no x, y and z" in web.post("/ingest/bad", json={"a": 1}).text
    assert web.post("/ingest/bad", content=bytes(5 * 2**20)).status_code == 413
    assert web.post("/ingest/a%23b", json={}).status_code == 400
    assert web.get("/api/devices?limit=x").status_code == 400
    assert web.post("/api/devices/bad/label", json={"mode": 3}).status_code == 400


def test_sensor_logger_is_refused_with_the_status_that_it_shows(web):
    replies = post_all(web, "/ingest/linear", wire.sensor_logger(WALK, ["accelerometer"]))
    assert replies[-1].status_code == 499
    assert "Gravity" in replies[-1].text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:80"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(web, headers):
    assert web.get("/api/devices", headers=headers).status_code == 403
    assert web.post("/ingest/p", content=frames(WALK)[0], headers=headers).status_code == 403


def test_the_phyphox_experiment_streams_to_this_service_and_names_the_modes(web):
    experiment = ElementTree.fromstring(web.get("/phyphox/a<b.phyphox").text)
    address = experiment.find("network/connection").get("address")
    replies = post_all(web, address, wire.phyphox(WALK))
    code = replies[-1].json()["code"]
    assert experiment.find(f".//map[@min='{code}']").text == "walk"
    assert experiment.findtext("title") == "Transport mode: a<b"


def test_traces_are_gathered_only_once_a_device_is_viewed(web):
    for frame in frames(WALK)[:4]:
        web.post("/ingest/viewed", content=frame)
    assert web.get("/api/devices/viewed").json()["trace"] == []
    web.post("/ingest/viewed", content=frames(WALK)[4])
    assert len(web.get("/api/devices/viewed").json()["trace"]) == 100


def test_an_upload_is_no_device_and_its_legs_can_be_downloaded(web, trip_file):
    (replay,) = upload(web, "=up.csv", trip_file.read_bytes()).json()["added"]
    legs = list(csv.DictReader(web.get(f"/api/replays/{replay}/legs.csv").text.splitlines()))
    assert [leg["mode"] for leg in legs] == ["walk", "car", "walk"]
    assert {leg["device"] for leg in legs} == {"'=up"}  # or a spreadsheet would see a formula
    assert {leg["start_time"] for leg in legs} == {""}  # it has no clock
    assert web.get("/api/devices/=up").status_code == 404
    web.delete(f"/api/replays/{replay}")
    assert web.get(f"/api/replays/{replay}").status_code == 404


def test_uploads_are_limited_packed_and_unpacked(web):
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("Accelerometer.csv", bytes(MAX_UNPACKED_BYTES + 1))
    assert upload(web, "a.zip", bomb.getvalue()).text.startswith("a.zip: unpacked, it is too large")
    assert upload(web, "a.csv", bytes(65 * 2**20)).status_code == 413
    for name in "../a.csv", "/a.csv", "", "a" * 300:
        assert upload(web, name, b"no").status_code == 400


def test_a_status_code_follows_the_kind_of_rejection_and_not_its_words(web):
    samples = {"t": [0], "x": [0], "y": [0], "z": [9.8]}
    for word in "broker", "overloaded":
        assert web.post("/ingest/words", json=samples | {"unit": word}).status_code == 400


def test_a_full_service_asks_for_another_try():
    frame = frames(WALK)[0]
    with service("--mqtt-port", 0, "--max-devices", 1) as running:
        assert httpx.post(f"{running.web}/ingest/first", content=frame).status_code == 200
        samples = httpx.post(f"{running.web}/ingest/second", content=frame)
        label = httpx.post(f"{running.web}/api/devices/second/label", json={"mode": "bus"})
    for reply in samples, label:
        assert reply.status_code == 503
        assert int(reply.headers["retry-after"]) > 0
        assert "the limit of 1 devices" in reply.text
