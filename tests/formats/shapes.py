"""One simulated walk, in the shapes that home-made loggers and gateways send."""

import json
from datetime import UTC, datetime

from streamer.replay.simulation import simulate

RATE = 50
START = 1_767_261_600
WALK = simulate([("walk", 8)], rate=RATE)
ROWS = [(1000 * START + 20 * row, *xyz) for row, xyz in enumerate(WALK.xyz.round(3).tolist())]


def axes(xyz, names="xyz"):
    return dict(zip(names, xyz, strict=True))


def iso(ms):
    return datetime.fromtimestamp(ms / 1000, UTC).isoformat()


def each(shape):
    return [shape(ms, xyz) for ms, *xyz in ROWS]


def batches(shape, size=25):
    starts = range(0, len(ROWS), size)
    return [shape(ROWS[at][0], [row[1:] for row in ROWS[at : at + size]]) for at in starts]


def among(other, shape):
    return [one for ms, *xyz in ROWS for one in (other(ms, [0, 0.1, 0]), shape(ms, xyz))]


def of_sensor(name):
    return lambda ms, xyz: {"t": ms, "sensor": name, **axes(xyz)}


def ros(ms, xyz):
    stamp = {"sec": ms // 1000, "nanosec": ms % 1000 * 10**6}
    still = axes([0, 0, 0])
    return {"header": {"stamp": stamp}, "angular_velocity": still, "linear_acceleration": axes(xyz)}


SHAPES = {
    "deep": each(lambda ms, xyz: {"m": {"ts": ms}, "a": {"gyro": [0, 0, 0], "accel": xyz}}),
    "named payload": each(lambda ms, xyz: {"name": "n", "ts": ms, "payload": axes(xyz)}),
    "ISO": each(lambda ms, xyz: {"time": iso(ms), **axes(xyz, ["AcX", "AcY", "AcZ"])}),
    "two clocks": each(lambda ms, xyz: {"t": ms % 10**5, "epoch": ms, **axes(xyz)}),
    "whole seconds": each(lambda ms, xyz: {"t": ms // 1000, **axes(xyz)}),
    "packs": each(lambda ms, xyz: {"t": ms - ms % 80, "device": "a", **axes(xyz)}),
    "ROS": each(ros),
    "gyroscope too": among(of_sensor("gyro"), of_sensor("accelerometer")),
    "linear too": among(of_sensor("linear_acceleration"), of_sensor("ACC"))[1:],
    "batch of objects": batches(lambda ms, rows: {"ts": ms, "samples": list(map(axes, rows))}),
    "batch of rows": batches(lambda ms, rows: {"body": {"time": iso(ms), "acc": rows}}),
    "batch of columns": batches(lambda ms, rows: {"ts": ms, **axes(zip(*rows, strict=True))}),
    "batch with a rate": batches(lambda ms, rows: {"ts": ms, "rate": RATE, "data": rows}),
    "line": each(lambda ms, xyz: ",".join(map(str, [ms, *xyz]))),
    "named cells": each(lambda ms, xyz: "t:{} x:{} y:{} z:{}".format(ms, *xyz)),
}


def encoded(messages):
    return [(one if isinstance(one, str) else json.dumps(one)).encode() for one in messages]
