"""JSON whose fields name the axes: the product's own, phyphox's, SensorSpot's and home-made loggers'."""

from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any

from streamer.errors import StreamerError
from streamer.formats.fields import find_fields
from streamer.formats.payloads.native import even_times
from streamer.formats.payloads.readings import Reading, Readings, Stated, readings_of
from streamer.formats.units.acceleration import SI, parse_unit
from streamer.formats.units.timebase import TICKS, parse_time_unit

MAX_FIELDS = 64
MAX_LAYOUTS = 64  # new sets of fields in one message, each of which is slow to make sense of
_ANDROID = Stated("ns", SI)
_NO_AXES = "it has no x, y and z of acceleration"
_UNLIKE = "each item in its list must be one sample, with the same fields"
_TOO_MANY = f"it has more than {MAX_FIELDS} fields, or very long names: send only the samples"
_Layout = tuple[Callable[[dict[str, Any]], tuple[Any, ...]], Stated, bool]


def parse_document(document: Any) -> Reading | Readings | None:
    """None for a message that is sound but holds nothing of use."""
    if type(document) is list:
        return _from_list(document)
    if type(document) is not dict:
        raise StreamerError(_NO_AXES)
    if (layout := _layout(tuple(document))) is None:
        return _from_nested(document)
    pick, stated, states_more = layout
    values = pick(document)
    if states_more:
        stated = _restated(stated, document)
    if type(values[0]) is not list:
        return Reading(values, stated)
    columns = list(values)
    if "clock" in document and all(type(column) is list for column in columns):
        # phyphox copies its buffers while the sensor fills them, so one can be a sample longer.
        columns = [column[: min(map(len, columns))] for column in columns]
    if len(columns) == 3 and stated.rate and "t0" in document:
        ticks = TICKS[stated.time_unit or "s"]
        columns.append(
            even_times(_number(document["t0"], "t0"), stated.rate / ticks, len(columns[0]))
        )
    return readings_of(columns, stated, ends=document.get("end") is True)


@lru_cache(maxsize=1024)
def _layout(keys: tuple[str, ...]) -> _Layout | None:
    if len(keys) > MAX_FIELDS or len("".join(keys)) > 30 * MAX_FIELDS:
        raise StreamerError(_TOO_MANY)
    if (fields := find_fields(keys)) is None:
        return None
    if fields.linear:
        raise StreamerError(
            f"there is no gravity in {keys[fields.axes[0]][:40]!r}: send total acceleration"
        )
    columns = (*fields.axes, *(() if fields.t is None else (fields.t,)))
    stated = Stated(fields.time_unit or ("s" if "t0" in keys else None), fields.unit)
    states_more = not {"unit", "time_unit", "rate"}.isdisjoint(keys)
    return (itemgetter(*(keys[column] for column in columns)), stated, states_more)


def _restated(stated: Stated, document: dict[str, Any]) -> Stated:
    try:
        return _stated(
            stated, document.get("time_unit"), document.get("unit"), document.get("rate")
        )
    except TypeError:  # a list or an object, which cannot be a cache's key
        raise StreamerError("its unit, time_unit and rate must each be text or a number") from None


@lru_cache(maxsize=1024)
def _stated(stated: Stated, time_unit: Any, unit: Any, rate: Any) -> Stated:
    if len(f"{time_unit}{unit}") > 80:
        raise StreamerError("its unit is far too long: give m/s2, g or the counts in one g")
    if rate is not None and not 1e-6 < _number(rate, "rate") < 1e9:
        raise StreamerError(f"its rate is {rate:g}: give the samples a second")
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
        if any(
            type(item) is not list or len(item) != len(items[0]) or len(item) not in (3, 4)
            for item in items
        ):
            raise StreamerError("each sample in a list of lists must be [t, x, y, z] or [x, y, z]")
        *t, x, y, z = zip(*items, strict=True)
        return readings_of([x, y, z, *t], Stated())
    found, layouts = [], _layout.cache_info().misses
    for start in range(0, len(items), MAX_LAYOUTS):
        some = items[start : start + MAX_LAYOUTS]
        found += [
            one
            for item in some
            if (one := parse_document(item if type(item) is dict else None)) is not None
        ]
        if _layout.cache_info().misses - layouts > MAX_LAYOUTS:
            raise StreamerError(_UNLIKE)
    if not found:
        return None
    singles = [one.values for one in found if isinstance(one, Reading)]
    if len(singles) < len(found) or len(set(map(len, singles))) > 1:
        raise StreamerError(_UNLIKE)
    return readings_of(list(zip(*singles, strict=True)), found[0].stated)


def _from_nested(document: dict[str, Any]) -> Reading | Readings | None:
    kind, values = document.get("type"), document.get("values")
    if type(kind) is str and kind.startswith(
        "android."
    ):  # SensorSpot, whose other sensors share the topic
        if not kind.startswith("android.sensor.accelerometer"):
            return None
        if type(values) is not list or len(values) < 3 or "timestamp" not in document:
            raise StreamerError("an Android sensor event needs three values and a timestamp")
        return Reading((*values[:3], document["timestamp"]), _ANDROID)
    if document.get("name") == "test":  # Sensor Logger's test button
        return None
    flat: dict[str, Any] = {}
    for key, value in document.items():
        if type(value) is list and value and type(value[0]) in (dict, list):
            inner = _from_list(value)
            return inner and inner._replace(stated=_restated(inner.stated, document))
        if type(value) is dict:
            if len(value) > MAX_FIELDS:  # before the key is copied for each
                raise StreamerError(_TOO_MANY)
            flat |= {f"{key}_{name}": item for name, item in value.items()}
        elif type(value) is list and len(value) == 3:
            flat |= {
                f"{key.removeprefix('values')}_{axis}": item
                for axis, item in zip("xyz", value, strict=True)
            }
        else:
            flat[key] = value
    if _layout(tuple(flat)) is None:
        raise StreamerError(_NO_AXES)
    return parse_document(flat)
