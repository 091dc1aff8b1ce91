"""A device's state follows what it sends now, whatever it sent before."""

import numpy as np
import pytest

from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.formats.recording import Recording
from streamer.replay.simulation import simulate
from tests.formats import wire
from tests.service_bench import Bench
from tests.streams import frames, messages

WALK = simulate([("walk", 20)])
LINEAR = Recording(WALK.t, WALK.xyz - WALK.xyz.mean(axis=0))
NOT_QUITE_G = Recording(WALK.t, np.tile([0, 0, 0.75], (len(WALK.t), 1)))
LATER = Recording(WALK.t + 20, WALK.xyz)

REFUSED = {
    "Sensor Logger without gravity": wire.sensor_logger(WALK, ["accelerometer"]),
    "phyphox without gravity": wire.phyphox(LINEAR),
    "no usual unit": wire.phyphox(NOT_QUITE_G),
    "frames without gravity": (frames(LINEAR), 1),
    "time that stands still": ([{"t": 1, "x": 0, "y": 0, "z": 9.8}] * 50, 0.1),
    "junk": ([b"junk"], 1),
    "only NaN": ([native.encode_frame(0, 100, np.full((9, 3), np.nan))], 1),
}
GOOD = {
    "frames": (frames(LATER), 1),
    "JSON": ([native.encode_json(samples) for samples in messages(LATER)], 1),
    "phyphox": wire.phyphox(LATER),
    "Sensor Logger": wire.sensor_logger(LATER, ["totalacceleration"]),
}


@pytest.mark.parametrize("good", GOOD)
@pytest.mark.parametrize("refused", REFUSED)
def test_a_refused_device_is_live_once_its_samples_are_good(refused, good):
    bench = Bench()
    bench.send("p", *REFUSED[refused])
    assert bench.said == []
    assert bench.states("p")[-1] == "refused"
    bench.send("p", *GOOD[good])
    assert bench.said[-1].mode == "walk"
    assert bench.statuses[-1].state == "live"
    assert bench.statuses[-1].reason == ""


def test_a_refusal_outlasts_the_end_of_its_stream():
    bench = Bench()
    bench.send("p", *REFUSED["Sensor Logger without gravity"])
    bench.service.close(bench.now)
    assert "switch on Gravity" in bench.statuses[-1].reason


def test_good_samples_that_turn_bad_are_refused():
    bench = Bench()
    bench.send("p", frames(WALK))
    bench.send("p", frames(Samples(LATER.t, LINEAR.xyz)))
    assert bench.states("p") == ["warming up", "live", "refused"]
