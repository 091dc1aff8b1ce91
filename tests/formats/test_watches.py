"""Sensor Logger's pushes from a watch, made of simulated samples."""

import json

import numpy as np
import pytest

from streamer.replay.simulation import simulate
from tests.formats import wire
from tests.service_bench import Bench
from tests.streams import agreement, push_all

WALK = simulate([("walk", 20)])
GRAVITY = WALK.xyz.mean(axis=0)
G = 9.80665


def xyz(values, prefix=""):
    names = [f"{prefix}{axis}" for axis in "XYZ"] if prefix else "xyz"
    return dict(zip(names, values.tolist(), strict=True))


def wrist(total, unit):
    linear = xyz((total - GRAVITY) / unit, "acceleration")
    return {"wrist motion": linear | xyz(GRAVITY / unit, "gravity")}


SENSORS = {
    "Apple Watch": lambda total: wrist(total, G),
    "Apple Watch, standardised": lambda total: wrist(total, 1),
    "Wear OS": lambda total: {"watchtotalacceleration": xyz(total)},
    "Wear OS, apart": lambda total: {
        "watchaccelerometer": xyz(total - GRAVITY),
        "watchgravity": xyz(GRAVITY),
    },
    "the phone comes first": lambda total: wrist(GRAVITY, G) | {"totalacceleration": xyz(total)},
}


@pytest.mark.parametrize("kind", SENSORS)
def test_a_watch_gives_the_clean_modes(kind):
    pushes = []
    for number, rows in enumerate(np.array_split(np.arange(len(WALK.t)), 20)):
        entries = [
            {"name": name, "time": wire.EPOCH_NS + round(WALK.t[row] * 1e9), "values": values}
            for row in rows
            for name, values in SENSORS[kind](WALK.xyz[row]).items()
        ]
        push = {"messageId": number, "sessionId": "s", "deviceId": "p", "payload": entries}
        pushes.append(json.dumps(push).encode())
    bench = Bench()
    bench.send("p", pushes)
    assert agreement(bench.said, push_all([WALK.samples])) >= 0.98
    assert not bench.stats.rejected
