"""One recording, as each app would publish it."""

from functools import partial
from typing import NamedTuple

import numpy as np

G = 9.80665
EPOCH_NS = 1_767_261_600 * 10**9
LIST_LENGTH = 50  # samples


class Stream(NamedTuple):
    """A device's messages, and the seconds between them."""

    messages: list
    every: float


def split_gravity(xyz):
    """The linear acceleration, and gravity as the mean of about a second."""
    weights = np.ones(101) / 101
    means = [np.convolve(np.pad(axis, 50, "edge"), weights, "valid") for axis in xyz.T]
    gravity = np.stack(means, axis=1)
    return xyz - gravity, gravity


def seconds_of(t):
    """The indices of the samples in each second."""
    second = np.floor(t + 1e-6)
    starts = np.flatnonzero(np.diff(second)) + 1
    return np.split(np.arange(len(t)), starts)


def sensor_logger(trip, sensors, sign=1, device="phone"):
    """A `sign` of -1 is an iPhone's, whose uncalibrated sensor is also in g."""
    linear, gravity = split_gravity(trip.xyz)
    readings = {
        "accelerometer": linear,
        "gravity": gravity,
        "totalacceleration": trip.xyz,
        "gyroscope": 0 * linear,
        "accelerometeruncalibrated": trip.xyz / G if sign < 0 else trip.xyz,
    }
    rows = {name: (sign * readings[name]).tolist() for name in sensors}

    def entry(name, index):
        return {
            "name": name,
            "time": EPOCH_NS + round(trip.t[index] * 1e9),
            "values": dict(zip("xyz", rows[name][index], strict=True)),
        }

    pushes = [
        {
            "messageId": number,
            "sessionId": "s",
            "deviceId": device,
            "payload": [entry(name, index) for index in second for name in sensors],
        }
        for number, second in enumerate(seconds_of(trip.t))
    ]
    return Stream(pushes, every=1)


def phyphox(trip, whole_buffers=False):
    """Each buffer is padded with a null, and every other message is empty."""
    messages = []
    for second in seconds_of(trip.t):
        sent = slice(0 if whole_buffers else second[0], second[-1] + 1)
        columns = zip("txyz", [trip.t[sent], *trip.xyz[sent].T], strict=True)
        buffers = {name: [None, *values.tolist()] for name, values in columns}
        messages.append(buffers | {"clock": {"now": 0}})
        messages.append({"t": [], "x": [], "y": [], "z": [], "clock": {}})
    return Stream(messages, every=0.5)


def each_sample(trip, shape, scale=1, in_lists=False):
    """`shape(t, x, y, z)` makes one sample."""
    rows = zip(trip.t.tolist(), (trip.xyz * scale).tolist(), strict=True)
    samples = [shape(t, *xyz) for t, xyz in rows]
    if not in_lists:
        return Stream(samples, every=0.01)
    starts = range(0, len(samples), LIST_LENGTH)
    return Stream([samples[start : start + LIST_LENGTH] for start in starts], every=0.5)


def sensor_spot(t, *xyz):
    return {
        "type": "android.sensor.accelerometer",
        "values": xyz,
        "timestamp": 1621374624190440 + round(t * 1e9),
    }


def raw_counts(t, x, y, z):
    return {"ts": 84512 + round(t * 1e3), "ax": round(x), "ay": round(y), "az": round(z)}


def wrapping_micros(t, x, y, z):
    return {"time": (2**32 - 40_000_000 + round(t * 1e6)) % 2**32, "x": x, "y": y, "z": z}


def no_clock(t, x, y, z):
    return {
        "accel_x": x,
        "accel_y": y,
        "accel_z": z,
        "gyro_x": 0,
        "gyro_y": 0,
        "gyro_z": 0,
        "temperature": 27.4,
    }


def nested(t, x, y, z):
    return {
        "timestamp": 1.7e12 + t * 1e3,
        "acceleration": {"x": x, "y": y, "z": z},
        "gyro": [0, 0, 0],
    }


def bare_row(t, x, y, z):
    return [round(t * 1e9), x, y, z]


FORMATS = {
    "Sensor Logger, Android": partial(
        sensor_logger, sensors=["accelerometer", "gravity", "totalacceleration"]
    ),
    "Sensor Logger, iOS": partial(
        sensor_logger, sensors=["gyroscope", "accelerometer", "gravity"], sign=-1
    ),
    "Sensor Logger, iOS raw": partial(
        sensor_logger, sensors=["accelerometer", "accelerometeruncalibrated"], sign=-1
    ),
    "phyphox": phyphox,
    "phyphox, whole buffers": partial(phyphox, whole_buffers=True),
    "SensorSpot": partial(each_sample, shape=sensor_spot),
    "raw counts, ms": partial(each_sample, shape=raw_counts, scale=4096 / G),
    "g, wrapping µs": partial(each_sample, shape=wrapping_micros, scale=1 / G),
    "no clock": partial(each_sample, shape=no_clock),
    "no clock, in lists": partial(each_sample, shape=no_clock, in_lists=True),
    "nested, epoch ms": partial(each_sample, shape=nested, in_lists=True),
    "lists of lists, ns": partial(each_sample, shape=bare_row, in_lists=True),
}
