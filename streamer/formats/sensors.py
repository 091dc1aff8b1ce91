"""Tells which sensor a text means, and which fields say whose a sample is."""

import re
from collections.abc import Sequence
from functools import lru_cache

from streamer.formats.names import MAX_COLUMNS, MAX_NAME_LENGTH, words_of

ACCELEROMETER = "accelerometer"
LINEAR = "linear acceleration"  # which has gravity all the same in ROS, so the data must decide
GRAVITY = "gravity sensor"
MOTION_SENSORS = {ACCELEROMETER, LINEAR, GRAVITY, "gyroscope", "magnetometer"}

_ACCELERATION = r"acc|accl|acce|accel|accell?er(ation|o)[a-z]*|aceler[a-z]*|gsensor"
_NO_GRAVITY = r"lin|linear|user|free|(without|no) g(ravity)?"
_WITH_GRAVITY = r"(including|incl|with|plus|and) ?gravity"
# Whole words, so that a gravel road or a walk with Magda means no sensor.
_OTHERS = {
    "gyroscope": r"gy|gyr|gyro[a-z]*|giro(scop[a-z]*)|angular|rotation ?rate|(deg|rad) s(ec)?|dps",
    "magnetometer": r"mag|magn|magnet[a-z]*|magfield|compass|[uμn]t|microtesla|m?gauss",
    GRAVITY: r"grav|gravity",
    "orientation sensor": r"orientation|rotation|attitude|euler|quat|quaternion|angles?|deg|rad",
    "barometer": r"baro|barometer|pressure|hpa",
    "location sensor": r"gps|gnss|location",
}
_SENSOR_FIELD = r"(sensor|measurement|event|data)?(type|kind)|sensor(name|id)?|measurement|name"
_DEVICE_FIELD = (
    r"(device|dev|node|phone|logger|client|imu|tag|watch|unit(?=id))(id|name|address|mac|uuid)?"
    r"|(mac|ble|bt)?(address|addr)|mac|serial(number|no)?|imei|deveui"
    r"|(user|subject|participant)(id)?"
)


@lru_cache(maxsize=1024)
def _sensor_of(text: str) -> str | None:
    words, bracket = words_of(text.replace("°", " deg "))
    spaced = " ".join([*words, *re.findall(r"[^\W_]+", bracket)])
    spaced = re.sub(_WITH_GRAVITY, "acc", spaced)

    def says(pattern: str) -> bool:
        return bool(re.search(rf"(?<![a-z])[xyz]?({pattern})[xyz]?(?![a-z])", spaced))

    if says(r"angular acc[a-z]*"):
        return "gyroscope"
    if says(r"gravity acc[a-z]*"):
        return GRAVITY
    if says(f"(lin|linear|user)?({_ACCELERATION})"):
        return LINEAR if says(f"({_NO_GRAVITY})(acc[a-z]*)?") else ACCELEROMETER
    return next((sensor for sensor, pattern in _OTHERS.items() if says(pattern)), None)


def sensor_of(text: str) -> str | None:
    """The sensor that a name, a unit, a file's name or a sensor column's value means, if any.

    >>> [sensor_of(text) for text in ("ACC", "X (µT)", "TYPE_LINEAR_ACCELERATION", "gravel")]
    ['accelerometer', 'magnetometer', 'linear acceleration', None]
    """
    return _sensor_of(text[:MAX_NAME_LENGTH])


def other_sensor(text: str) -> str | None:
    """The same, but only a sensor that gives no acceleration.

    >>> other_sensor("x (°/s)"), other_sensor("accelerationIncludingGravity.x")
    ('gyroscope', None)
    """
    sensor = sensor_of(text)
    return None if sensor in (ACCELEROMETER, LINEAR) else sensor


def sensor_fields(names: Sequence[str]) -> list[int]:
    """The fields that may name each sample's sensor. Their values tell whether they do.

    >>> sensor_fields(["t", "Sensor Type", "x"])
    [1]
    """
    return _named(_SENSOR_FIELD, names)


def device_fields(names: Sequence[str]) -> list[int]:
    """The fields that name each sample's device.

    >>> device_fields(["_id", "meta.deviceId", "device_time"])
    [1]
    """
    return _named(_DEVICE_FIELD, names)


def _named(pattern: str, names: Sequence[str]) -> list[int]:
    """By the last part of a dotted path."""
    leaves = (name.rpartition(".")[2] for name in names[:MAX_COLUMNS])
    stems = ("".join(words_of(leaf)[0]) for leaf in leaves)
    return [column for column, stem in enumerate(stems) if re.fullmatch(pattern, stem)]
