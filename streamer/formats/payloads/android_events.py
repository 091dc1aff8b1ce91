"""Android's sensor events, as SensorSpot sends them."""

from typing import Any

from streamer.errors import StreamerError
from streamer.formats.payloads.readings import (
    OtherSensor,
    Reading,
    Stated,
)
from streamer.formats.sensors import sensor_of
from streamer.formats.units.acceleration import SI

_ANDROID = Stated("ns", SI)


def is_android_event(document: dict[str, Any]) -> bool:
    kind = document.get("type")
    return type(kind) is str and kind.startswith("android.") and "x" not in document


def from_android_event(document: dict[str, Any]) -> Reading | OtherSensor:
    """SensorSpot's, whose other sensors share the topic."""
    kind = document["type"]
    if not kind.startswith("android.sensor.accelerometer"):
        return OtherSensor(sensor_of(kind) or "wrong sensor")
    values = document.get("values")
    if type(values) is not list or len(values) < 3 or "timestamp" not in document:
        raise StreamerError("an Android sensor event needs three values and a timestamp")
    return Reading((*values[:3], document["timestamp"]), _ANDROID)
