"""Finds the samples in a JSON document whose fields name the axes."""

from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from streamer.errors import StreamerError
from streamer.formats.fields import find_fields
from streamer.formats.pauses import Event, Pauses, pauses_of
from streamer.formats.payloads.native import check_rate, even_times
from streamer.formats.payloads.readings import Reading, Readings, Stated, readings_of
from streamer.formats.units.acceleration import SI, parse_unit
from streamer.formats.units.timebase import TICKS, parse_time_unit

MAX_FIELDS = 64
MAX_NAME_CHARACTERS = 30 * MAX_FIELDS
MAX_UNIT_CHARACTERS = 80
MAX_LAYOUTS = 64  # new sets of fields in one message, each of which is slow to make sense of
_ANDROID = Stated("ns", SI)
_NO_AXES = "it has no x, y and z of acceleration"
_UNLIKE = "each item in its list must be one sample, with the same fields"
_TOO_MANY = f"it has more than {MAX_FIELDS} fields, or very long names: send only the samples"


class _Layout(NamedTuple):
    pick: Callable[[dict[str, Any]], tuple[Any, ...]]  # x, y, z, and the time if there is one
    stated: Stated  # by the fields' names
    has_unit_fields: bool


class _PhyphoxEvent(msgspec.Struct, rename="camel"):
    event: str
    experiment_time: float
    system_time: float


class _PhyphoxClock(msgspec.Struct):
    events: list[_PhyphoxEvent]


def parse_document(document: Any) -> Reading | Readings | None:
    """None for a message that is sound but holds nothing of use."""
    if type(document) is list:
        return _from_list(document)
    if type(document) is not dict:
        raise StreamerError(_NO_AXES)
    layout = _layout(tuple(document))
    if layout is None:
        return _from_nested(document)
    values = layout.pick(document)
    stated = layout.stated
    if layout.has_unit_fields:
        stated = _restated(stated, document)
    if type(values[0]) is not list:
        return Reading(values, stated)
    return _from_columns(list(values), stated, document)


def _from_columns(columns: list[Any], stated: Stated, document: dict[str, Any]) -> Readings:
    if "clock" in document and all(type(column) is list for column in columns):
        # phyphox copies its buffers while the sensor fills them, so one can be a sample longer.
        shortest = min(map(len, columns))
        columns = [column[:shortest] for column in columns]
    if len(columns) == 3 and stated.rate and "t0" in document:
        t0 = _number(document["t0"], "t0")
        samples_a_tick = stated.rate / TICKS[stated.time_unit or "s"]
        columns.append(even_times(t0, samples_a_tick, len(columns[0])))
    readings = readings_of(columns, stated, end=document.get("end") is True)
    if "clock" in document:
        return readings._replace(pauses=_pauses(document["clock"]))
    return readings


def _pauses(clock: Any) -> Pauses | None:
    try:
        events = msgspec.convert(clock, _PhyphoxClock).events
    except msgspec.ValidationError:  # a field of the same name, from something else
        return None
    return pauses_of(Event(one.event, one.experiment_time, one.system_time) for one in events)


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> _Layout | None:
    if len(keys) > MAX_FIELDS or len("".join(keys)) > MAX_NAME_CHARACTERS:
        raise StreamerError(_TOO_MANY)
    fields = find_fields(keys)
    if fields is None:
        return None
    names = [keys[column] for column in fields.axes]
    if fields.linear:
        raise StreamerError(f"there is no gravity in {names[0][:40]!r}: send total acceleration")
    if fields.t is not None:
        names.append(keys[fields.t])
    time_unit = fields.time_unit
    if not time_unit and "t0" in keys:
        time_unit = "s"
    has_unit_fields = not {"unit", "time_unit", "rate"}.isdisjoint(keys)
    return _Layout(itemgetter(*names), Stated(time_unit, fields.unit), has_unit_fields)


def _restated(stated: Stated, document: dict[str, Any]) -> Stated:
    field = document.get
    try:
        return _stated(stated, field("time_unit"), field("unit"), field("rate"))
    except TypeError:  # a list or an object, which cannot be a cache's key
        raise StreamerError("its unit, time_unit and rate must each be text or a number") from None


@lru_cache(maxsize=1024)
def _stated(stated: Stated, time_unit: Any, unit: Any, rate: Any) -> Stated:
    if len(f"{time_unit}{unit}") > MAX_UNIT_CHARACTERS:
        raise StreamerError("its unit is far too long: give m/s2, g or the counts in one g")
    if rate is not None:
        check_rate(_number(rate, "rate"))
    return Stated(
        parse_time_unit(str(time_unit)) if time_unit else stated.time_unit,
        parse_unit(str(unit)) if unit else stated.unit,
        rate,
    )


def _number(value: Any, name: str) -> float:
    if type(value) not in (int, float) or abs(value) > 1e300:
        raise StreamerError(f"its {name} is not a number")
    return float(value)


def _from_list(items: list[Any]) -> Readings | None:
    if items and type(items[0]) is list:
        return _from_rows(items)
    singles = _singles(items)
    if not singles:
        return None
    rows = [single.values for single in singles]
    if len(set(map(len, rows))) > 1:
        raise StreamerError(_UNLIKE)
    return readings_of(list(zip(*rows, strict=True)), singles[0].stated)


def _from_rows(rows: list[Any]) -> Readings:
    width = len(rows[0])
    if width not in (3, 4) or any(type(row) is not list or len(row) != width for row in rows):
        raise StreamerError("each sample in a list of lists must be [t, x, y, z] or [x, y, z]")
    *t, x, y, z = zip(*rows, strict=True)
    return readings_of([x, y, z, *t], Stated())


def _singles(items: list[Any]) -> list[Reading]:
    singles = []
    layouts_before = _layout.cache_info().misses
    for start in range(0, len(items), MAX_LAYOUTS):
        for item in items[start : start + MAX_LAYOUTS]:
            if type(item) is not dict:
                raise StreamerError(_NO_AXES)
            found = parse_document(item)
            if type(found) is Reading:
                singles.append(found)
            elif found is not None:
                raise StreamerError(_UNLIKE)
        if _layout.cache_info().misses - layouts_before > MAX_LAYOUTS:
            raise StreamerError(_UNLIKE)
    return singles


def _from_nested(document: dict[str, Any]) -> Reading | Readings | None:
    kind = document.get("type")
    if type(kind) is str and kind.startswith("android."):
        return _from_android_event(kind, document)
    if document.get("name") == "test":  # Sensor Logger's test button
        return None
    flat: dict[str, Any] = {}
    for key, value in document.items():
        if type(value) is list and value and type(value[0]) in (dict, list):
            inner = _from_list(value)
            if inner is None:
                return None
            return inner._replace(stated=_restated(inner.stated, document))
        flat |= _flattened(key, value)
    if _layout(tuple(flat)) is None:
        raise StreamerError(_NO_AXES)
    return parse_document(flat)


def _flattened(key: str, value: Any) -> dict[str, Any]:
    if type(value) is dict:
        if len(value) > MAX_FIELDS:  # before the key is copied for each
            raise StreamerError(_TOO_MANY)
        return {f"{key}_{name}": item for name, item in value.items()}
    if type(value) is list and len(value) == 3:
        stem = key.removeprefix("values")
        return {f"{stem}_{axis}": item for axis, item in zip("xyz", value, strict=True)}
    return {key: value}


def _from_android_event(kind: str, document: dict[str, Any]) -> Reading | None:
    """SensorSpot's, whose other sensors share the topic."""
    if not kind.startswith("android.sensor.accelerometer"):
        return None
    values = document.get("values")
    if type(values) is not list or len(values) < 3 or "timestamp" not in document:
        raise StreamerError("an Android sensor event needs three values and a timestamp")
    return Reading((*values[:3], document["timestamp"]), _ANDROID)
