"""One trip, as each app would publish it. Each gives its messages and the seconds between them."""

import numpy as np

G, EPOCH_NS = 9.80665, 1_767_261_600 * 10**9


def split_gravity(xyz):
    gravity = np.stack(
        [np.convolve(np.pad(axis, 50, "edge"), np.ones(101) / 101, "valid") for axis in xyz.T],
        axis=1,
    )
    return xyz - gravity, gravity


def seconds_of(t):
    return np.split(np.arange(len(t)), np.flatnonzero(np.diff(np.floor(t + 1e-6))) + 1)


def sensor_logger(trip, sensors, sign=1, device="phone"):
    linear, gravity = split_gravity(trip.xyz)
    streams = {
        "accelerometer": linear,
        "gravity": gravity,
        "totalacceleration": trip.xyz,
        "gyroscope": 0 * linear,
    }
    streams["accelerometeruncalibrated"] = trip.xyz / (G if sign < 0 else 1)
    rows = {name: (sign * streams[name]).tolist() for name in sensors}

    def entry(name, i):
        return {
            "name": name,
            "time": EPOCH_NS + round(trip.t[i] * 1e9),
            "values": dict(zip("xyz", rows[name][i], strict=True)),
        }

    return [
        {
            "messageId": number,
            "sessionId": "s",
            "deviceId": device,
            "payload": [entry(n, i) for i in some for n in sensors],
        }
        for number, some in enumerate(seconds_of(trip.t))
    ], 1


def phyphox(trip, keep=False):
    def message(some):
        some = np.arange(some[-1] + 1) if keep else some
        columns = dict(
            zip("txyz", [trip.t[some].tolist(), *trip.xyz[some].T.tolist()], strict=True)
        )
        return {name: [None, *values] for name, values in columns.items()} | {"clock": {"now": 0}}

    empty = {"t": [], "x": [], "y": [], "z": [], "clock": {}}
    return [one for some in seconds_of(trip.t) for one in (message(some), empty)], 0.5


def each_sample(trip, shape, scale=1, in_lists=False):
    samples = [
        shape(t, *xyz) for t, xyz in zip(trip.t.tolist(), (trip.xyz * scale).tolist(), strict=True)
    ]
    return (
        ([samples[i : i + 50] for i in range(0, len(samples), 50)], 0.5)
        if in_lists
        else (samples, 0.01)
    )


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


FORMATS = {
    "Sensor Logger, Android": lambda trip: sensor_logger(
        trip, ["accelerometer", "gravity", "totalacceleration"]
    ),
    "Sensor Logger, iOS": lambda trip: sensor_logger(
        trip, ["gyroscope", "accelerometer", "gravity"], sign=-1
    ),
    "Sensor Logger, iOS raw": lambda trip: sensor_logger(
        trip, ["accelerometer", "accelerometeruncalibrated"], sign=-1
    ),
    "phyphox": phyphox,
    "phyphox, whole buffers": lambda trip: phyphox(trip, keep=True),
    "SensorSpot": lambda trip: each_sample(trip, sensor_spot),
    "raw counts, ms": lambda trip: each_sample(trip, raw_counts, 4096 / G),
    "g, wrapping µs": lambda trip: each_sample(trip, wrapping_micros, 1 / G),
    "no clock": lambda trip: each_sample(trip, no_clock),
    "no clock, in lists": lambda trip: each_sample(trip, no_clock, in_lists=True),
    "nested, epoch ms": lambda trip: each_sample(trip, nested, in_lists=True),
    "lists of lists, ns": lambda trip: each_sample(
        trip, lambda t, *xyz: [round(t * 1e9), *xyz], in_lists=True
    ),
}
