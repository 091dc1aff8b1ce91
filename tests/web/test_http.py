import io
import zipfile
from xml.etree import ElementTree

import httpx
import pytest

from streamer.replay.simulation import simulate
from streamer.web.uploads import MAX_UNPACKED_BYTES
from tests.formats import wire
from tests.processes import eventually, service
from tests.streams import frames

WALK = simulate([("walk", 8)])


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    with service(
        "--mqtt-port", 0, "--web-port", 0, "--state", tmp_path_factory.mktemp("state")
    ) as running:
        with httpx.Client(base_url=running.web, timeout=60) as client:
            yield client


def test_ingest_takes_any_format_and_answers_with_the_mode(web):
    for frame in frames(WALK):
        reply = web.post("/ingest/frames", content=frame).json()
    assert (reply["mode"], reply["code"], reply["t"]) == ("walk", 2, 8)
    for name in "phyphox", "Sensor Logger, iOS":
        replies = [
            web.post(f"/ingest/{name}", json=message) for message in wire.FORMATS[name](WALK)[0]
        ]
        assert ({reply.status_code for reply in replies}, replies[-1].json()["mode"]) == (
            {200},
            "walk",
        )
    listed = web.get("/api/devices", params={"search": "PHYPHOX"}).json()
    assert [(device["device"], device["state"], device["mode"]) for device in listed] == [
        ("phyphox", "live", "walk")
    ]


def test_bad_requests_are_answered_with_their_cause(web):
    assert "no x, y and z" in web.post("/ingest/bad", json={"a": 1}).text
    assert web.post("/ingest/bad", content=bytes(5 * 2**20)).status_code == 413
    assert (
        web.post("/ingest/a%23b", json={}).status_code
        == web.get("/api/devices?limit=x").status_code
        == 400
    )
    assert web.post("/api/devices/bad/label", json={"mode": 3}).status_code == 400
    shown = [
        web.post("/ingest/linear", json=one)
        for one in wire.sensor_logger(WALK, ["accelerometer"])[0]
    ][-1]
    assert (shown.status_code, "Gravity" in shown.text) == (499, True)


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
    code = [httpx.post(address, json=message).json() for message in wire.phyphox(WALK)[0]][-1][
        "code"
    ]
    assert experiment.find(f".//map[@min='{code}']").text == "walk"
    assert experiment.findtext("title") == "Transport mode: a<b"


def test_traces_are_gathered_only_once_a_device_is_viewed(web):
    for frame in frames(WALK)[:4]:
        web.post("/ingest/viewed", content=frame)
    assert web.get("/api/devices/viewed").json()["trace"] == []
    web.post("/ingest/viewed", content=frames(WALK)[4])
    assert len(web.get("/api/devices/viewed").json()["trace"]) == 100


def test_an_upload_plays_and_its_legs_can_be_downloaded(web, trip_file):
    assert (
        web.post(
            "/api/devices/=up/replay?name=../t.csv&speed=1000", content=trip_file.read_bytes()
        ).status_code
        == 204
    )
    rows = eventually(
        lambda: len(found := web.get("/api/devices/=up/legs.csv").text.splitlines()) == 4 and found
    )
    assert [row.split(",")[:2] for row in rows[1:]] == [
        ["'=up", mode] for mode in ("walk", "car", "walk")
    ]


def test_uploads_are_limited_packed_and_unpacked(web):
    with zipfile.ZipFile(
        bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("Accelerometer.csv", bytes(MAX_UNPACKED_BYTES + 1))
    for name, content, status in (
        ("a.zip", bomb.getvalue(), 413),
        ("a.csv", bytes(65 * 2**20), 413),
        ("a.csv", b"no", 400),
    ):
        assert (
            web.post(f"/api/devices/up/replay?name={name}", content=content).status_code == status
        )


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
