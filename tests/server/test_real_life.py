"""Tunnels, kills and late labels, with a real service on a real broker.

The faults that need minutes of waiting are in tests/service, on a clock that the test turns.
"""

import io
import time

import httpx
import numpy as np
import pandas as pd
import pytest

import streamer
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from tests.processes import RESULT_TOPICS, Listener, eventually, service
from tests.processes import streamer as command
from tests.service.days import batches

WALK = simulate([("walk", 120)], seed=2).xyz
RIDE = simulate([("train", 300)], seed=1).xyz
JOURNEY = np.concatenate([WALK, RIDE, WALK])
THREE_LEGS = ["walk", "train", "walk"]
TOPICS = (*RESULT_TOPICS, "streamer/+/diary")


@pytest.fixture
def start():
    return round(time.time()) - 7200


@pytest.fixture
def phone(roomy_mosquitto):
    with Listener(roomy_mosquitto.url, TOPICS) as listener:
        yield listener


def frames(xyz, start, seconds=5):
    return [message.payload for message in batches(xyz, start, [seconds])]


def send(phone, device, payloads):
    for payload in payloads:
        phone.send(device, payload)


def diary(running, device):
    text = httpx.get(f"{running.web}/api/devices/{device}/legs.csv").text
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def diary_of(running, device, seconds):
    """Once it is as long as this."""
    eventually(lambda: diary(running, device)["seconds"].sum() >= seconds - 1)
    return diary(running, device)


def test_a_ride_and_its_label_outlast_a_kill_and_a_stop(roomy_mosquitto, phone, start):
    broker = "--broker", roomy_mosquitto.url
    ride = np.tile(RIDE, (3, 1))
    clocks = {"utc": start, "uptime": 4000}
    sent = {device: frames(ride, clock, 10) for device, clock in clocks.items()}
    with service(*broker) as running:
        for device, payloads in sent.items():
            phone.send(device, {"mode": "train"}, "label")
            send(phone, device, payloads[:60])
            diary_of(running, device, 600)
        running.kill()
        running.wait()
    assert command("diary", "--device", "utc").stdout.count("train") == 2  # mode and label
    with service(*broker):
        for device, payloads in sent.items():
            send(phone, device, payloads[60:75])
            eventually(
                lambda device=device: phone.got(device, "mode")[-1]["t"] >= clocks[device] + 750
            )
    with service(*broker) as running:
        for device, payloads in sent.items():
            send(phone, device, [*payloads[75:], native.END_OF_TRACK])
            (leg,) = diary_of(running, device, 900).itertuples()
            assert (leg.mode, leg.label, leg.coverage) == ("train", "train", 1)
            assert np.ptp([one["utc"] - one["t"] for one in phone.got(device, "mode")]) < 0.002
            (revision, *_) = eventually(lambda device=device: phone.got(device, "diary"))
            assert [leg["end"] - leg["start"] for leg in revision["legs"]] == [
                pytest.approx(900, abs=151)
            ]
            first, second = phone.got(device, "leg")
            assert first["end_utc"] == second["start_utc"]


def test_late_samples_faults_and_labels_reach_the_diary_and_the_recording(
    roomy_mosquitto, phone, start, tmp_path
):
    store = tmp_path / "store"
    with service("--broker", roomy_mosquitto.url, "--record", store, "--learn") as running:
        journey = frames(JOURNEY, start)
        ride = journey[24:84]
        mixed = [one for pair in zip(journey[88:], ride, strict=False) for one in pair]
        send(phone, "ordered", [*journey[:24], *journey[84:], *ride])
        send(phone, "reversed", [*journey[:24], *journey[84:], *reversed(ride)])
        send(phone, "mixed", [*journey[:24], *journey[84:88], *mixed, *ride[20:]])
        for device in "ordered", "reversed", "mixed":
            assert diary_of(running, device, 540)["mode"].tolist() == THREE_LEGS
            assert "train" in str(eventually(lambda device=device: phone.got(device, "diary")))
            times = [one["t"] for one in phone.got(device, "mode")]
            assert times == sorted(set(times))
        assert running.metrics()["streamer_clock_restarts_total"] == 0

        span = {"utc": start + 120, "until_utc": start + 420}
        httpx.post(f"{running.web}/api/devices/ordered/label", json={"mode": "bus", **span})
        eventually(lambda: diary(running, "ordered")["label"].tolist() == ["", "bus", ""])
        detail = f"{running.web}/api/devices/ordered"
        eventually(
            lambda: httpx.get(detail).json()["status"]["accuracy"]["learnt"].get("bus", 0) > 250
        )

        frozen = Samples(start + 120 + np.arange(72_000) / 100, np.tile(WALK[-1], (72_000, 1)))
        send(
            phone,
            "frozen",
            [*frames(WALK, start), native.encode_frame(frozen.t[0], 100, frozen.xyz)],
        )
        (leg,) = eventually(lambda: phone.got("frozen", "leg"))
        assert leg["end"] - leg["start"] == pytest.approx(120, abs=4)

        ingest = f"{running.web}/ingest/rare"
        replies = [httpx.post(ingest, content=one).json() for one in 2 * frames(RIDE, start, 300)]
        assert [(one["used"], one["dropped"]) for one in replies] == [(30_000, 0), (0, 30_000)]
    recorded = streamer.read(store / "ordered")
    np.testing.assert_array_equal(recorded.xyz, JOURNEY)
    assert recorded.mode.tolist() == [""] * 12_000 + ["bus"] * 30_000 + [""] * 12_000
    classified = command("classify", store / "reversed", "--format", "diary").stdout
    assert pd.read_csv(io.StringIO(classified))["mode"].tolist() == THREE_LEGS


def test_a_pause_in_phyphox_is_a_gap(roomy_mosquitto, phone, start):
    events = [
        {"event": "START", "experimentTime": 0, "systemTime": start},
        {"event": "PAUSE", "experimentTime": 20, "systemTime": start + 20},
        {"event": "START", "experimentTime": 20, "systemTime": start + 50},
    ]
    with service("--broker", roomy_mosquitto.url) as running:
        for t, xyz in Samples(np.arange(4000) / 100, WALK[:4000]).chunks(1000):
            clock = {"events": events if t[0] >= 20 else events[:1]}
            axes = dict(zip("xyz", xyz.T.tolist(), strict=True))
            phone.send("p", {"t": t.tolist(), **axes, "clock": clock})
        (leg,) = diary_of(running, "p", 70).itertuples()
        assert leg.coverage == pytest.approx(40 / 70, abs=0.02)
        first, *_, last = phone.got("p", "mode")
        assert last["utc"] - first["utc"] == pytest.approx(65, abs=0.01)
