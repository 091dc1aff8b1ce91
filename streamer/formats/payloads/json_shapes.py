"""Finds the samples in a JSON document, at any depth."""

from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec
import numpy as np

from streamer.core.limits import EARLIEST_UTC
from streamer.errors import StreamerError
from streamer.formats.fields import gives_date
from streamer.formats.pauses import Event, Pauses, pauses_of
from streamer.formats.payloads.json_paths import MAX_DEPTH, TOO_DEEP, shape_of
from streamer.formats.payloads.json_plans import Columns, Plan, flat_plan_of, not_found, plan_of
from streamer.formats.payloads.native import check_rate, even_times
from streamer.formats.payloads.readings import (
    OtherSensor,
    Reading,
    Readings,
    Source,
    Stated,
    readings_of,
)
from streamer.formats.payloads.sources import difference
from streamer.formats.payloads.stamps import from_text, from_texts
from streamer.formats.sensors import ACCELEROMETER, LINEAR, sensor_of
from streamer.formats.units.acceleration import SI, parse_unit
from streamer.formats.units.timebase import TICKS, parse_time_unit
from streamer.formats.wallclock import is_utc

MAX_UNIT_CHARACTERS = 80
MAX_PLANS = 64  # new shapes in one message, each of which is slow to make sense of
_ANDROID = Stated("ns", SI)
_UNLIKE = "each item in its list must be one sample, with the same fields"
_ROWS = "each sample in a list must be [t, x, y, z] or [x, y, z], unless --columns numbers them"
_SOURCE_TYPES = str, int

Content = Reading | Readings | OtherSensor | None


class NoAxesError(StreamerError):
    """An object has no samples in it."""

    def __init__(
        self, text: str = "it has no x, y and z of acceleration: name them with --columns"
    ):
        super().__init__(text)


class _PhyphoxEvent(msgspec.Struct, rename="camel"):
    event: str
    experiment_time: float
    system_time: float


class _PhyphoxClock(msgspec.Struct):
    events: list[_PhyphoxEvent]


def parse_document(document: Any, columns: Columns = (), depth: int = 1) -> Content:
    """None for a message that is sound but holds nothing of use."""
    if type(document) is not dict:
        if type(document) is not list:
            raise NoAxesError
        return _from_list(document, columns, depth, plan_of.cache_info().misses + MAX_PLANS)
    plan = None if columns else flat_plan_of(tuple(document))
    if plan is None:
        if "values" in document and _is_android_event(document) and not columns:
            return _from_android_event(document)
        plan = plan_of(shape_of(document, depth), columns)
    if plan.is_plain:
        try:
            values = plan.sample(document)  # type: ignore[misc]
        except IndexError:
            raise not_found(columns) from None
        if type(values[0]) is not list and type(values[-1]) is not str:
            return Reading(values, plan.stated)
        if len(values) == 4 and _are_numbers(values[3]) and "clock" not in document:
            return readings_of(values, plan.stated, document.get("end") is True)
    elif plan.axes and "t0" in document and not (plan.stamps or plan.sensors or plan.devices):
        return _from_axes(document, plan, columns)
    return _from_object(document, plan, columns, depth, None)


def _are_numbers(stamps: Any) -> bool:
    return type(stamps) is list and bool(stamps) and type(stamps[0]) is not str


def _from_object(
    document: dict[str, Any], plan: Plan, columns: Columns, depth: int, most_plans: int | None
) -> Content:
    if "type" in document and not columns and _is_android_event(document):
        return _from_android_event(document)
    source: Source = ()
    is_linear = False
    for name, get in plan.sensors:
        value = get(document)
        sensor = sensor_of(value) if type(value) is str else None
        if sensor is None:
            source += ((name, value),) if type(value) in _SOURCE_TYPES else ()
        elif sensor == LINEAR:
            is_linear = True
        elif sensor != ACCELEROMETER:
            return OtherSensor(sensor)
    for name, get in plan.devices:
        if type(value := get(document)) in _SOURCE_TYPES:
            source += ((name, value),)
    found: Content
    if plan.axes:
        found = _from_axes(document, plan, columns)
    else:
        found = _from_lists(document, plan, depth, most_plans)
    if type(found) is Reading:
        found.source = source
        if is_linear:
            found.stated = found.stated._replace(linear=True)
    elif type(found) is Readings and (source or is_linear):
        stated = found.stated._replace(linear=is_linear or found.stated.linear)
        found = found._replace(stated=stated, source=source + found.source)
    return found


def _from_axes(document: dict[str, Any], plan: Plan, columns: Columns) -> Reading | Readings:
    assert plan.axes
    if plan.nested_fields and type(nested := plan.nested_fields(document)) is dict:
        document = nested | document
    try:
        if plan.sample and "t0" not in document:
            values = plan.sample(document)
            if type(values[0]) is not list and type(values[-1]) is not str:
                if plan.has_unit_fields:
                    return Reading(values, _restated(plan.stated, document))
                return Reading(values, plan.stated)
        values = plan.axes(document)
        stamp, stated = _stamp(document, plan)
    except IndexError:
        raise not_found(columns) from None
    if plan.gravity:
        values = _with_gravity(values, plan.gravity(document))
    if type(values[0]) is list:
        return _from_columns(list(values), stamp, stated, document)
    return Reading((*values, stamp) if plan.stamps else values, stated)


def _stamp(document: dict[str, Any], plan: Plan) -> tuple[Any, Stated]:
    """Its time as a number or a list of them, and its units. A clock that gives the date wins."""
    stamp = None
    stated = plan.stated
    if plan.stamps:
        stamp = plan.stamps[0].get(document)
        stated = plan.stamps[0].stated
    if len(plan.stamps) > 1:
        for get, its_stated in plan.stamps:
            value = get(document)
            first = value[0] if type(value) is list and value else value
            if gives_date(first, its_stated.time_unit):
                stamp = value
                stated = its_stated
                break
    if plan.has_unit_fields:
        stated = _restated(stated, document)
    if type(stamp) is str:
        return from_text(stamp, stated)
    if type(stamp) is list and stamp and type(stamp[0]) is str:
        return from_texts(stamp, stated)
    return stamp, stated


def _with_gravity(linear: tuple[Any, ...], gravity: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        with np.errstate(all="ignore"):
            return tuple(np.add(np.array(linear, float), np.array(gravity, float)).tolist())
    except (TypeError, ValueError, OverflowError):
        raise StreamerError("its axes and gravity must be numbers, as many of each") from None


def _from_columns(
    columns: list[Any], stamp: Any, stated: Stated, document: dict[str, Any]
) -> Readings:
    if type(stamp) is list:
        columns.append(stamp)
    if "clock" in document and all(type(column) is list for column in columns):
        # phyphox copies its buffers while the sensor fills them, so one can be a sample longer.
        shortest = min(map(len, columns))
        columns = [column[:shortest] for column in columns]
    if len(columns) == 3:
        ticks, stated = _batch_ticks(document, stamp, stated, len(columns[0]))
        if ticks is not None:
            columns.append(ticks)
    readings = readings_of(columns, stated, end=document.get("end") is True)
    if "clock" in document:
        return readings._replace(pauses=_pauses(document["clock"]))
    return readings


def _batch_ticks(
    document: dict[str, Any], stamp: Any, stated: Stated, count: int
) -> tuple[Any, Stated]:
    """From the one stamp of a batch. With no rate, its samples share it, and are spread later."""
    if "t0" in document:
        stamp = document["t0"]
        if type(stamp) is str:
            stamp, stated = from_text(stamp, stated)
        stamp = _number(stamp, "t0")
        if stated.rate:
            unit = stated.time_unit or _unit_since_1970(stamp) or "s"
            return even_times(stamp, stated.rate / TICKS[unit], count), _evenly_in(stated, unit)
    elif stamp is None:
        return None, stated
    stamp = _number(stamp, "time")
    if stated.rate and (known := stated.time_unit or _unit_since_1970(stamp)):
        return even_times(stamp, stated.rate / TICKS[known], count), _evenly_in(stated, known)
    return np.full(count, stamp), stated


@lru_cache(maxsize=1024)
def _evenly_in(stated: Stated, time_unit: str) -> Stated:
    return stated._replace(time_unit=time_unit, even=True)


def _unit_since_1970(stamp: float) -> str | None:
    if stamp < EARLIEST_UTC:
        return None
    return next((unit for unit in ("s", "ms", "us", "ns") if is_utc(stamp / TICKS[unit])), None)


def _pauses(clock: Any) -> Pauses | None:
    try:
        events = msgspec.convert(clock, _PhyphoxClock).events
    except msgspec.ValidationError:  # a field of the same name, from something else
        return None
    return pauses_of(Event(one.event, one.experiment_time, one.system_time) for one in events)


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
    return stated._replace(
        time_unit=parse_time_unit(str(time_unit)) if time_unit else stated.time_unit,
        unit=parse_unit(str(unit)) if unit else stated.unit,
        rate=rate or stated.rate,
    )


def _number(value: Any, name: str) -> float:
    if type(value) not in (int, float) or abs(value) > 1e300:
        raise StreamerError(f"its {name} is not a number")
    return float(value)


def _from_lists(
    document: dict[str, Any], plan: Plan, depth: int, most_plans: int | None
) -> Content:
    """From the first of an object's lists that has samples."""
    if document.get("name") == "test":  # Sensor Logger's test button
        return None
    most_plans = most_plans or plan_of.cache_info().misses + MAX_PLANS
    other = OtherSensor(plan.other) if plan.other else None
    error = NoAxesError(str(not_found(plan.missing))) if plan.missing else NoAxesError()
    for get, columns in plan.lists:
        try:
            inner = _from_list(get(document), columns, depth + 1, most_plans)
        except NoAxesError as inner_error:
            error = inner_error
            continue
        if type(inner) is Readings:
            return _in_envelope(inner, document, plan)
        if inner is None:
            return None
        assert type(inner) is OtherSensor
        other = inner
    if other:
        return other
    if any(type(value) is list and not value for value in document.values()) and plan.stamps:
        return None  # an empty batch
    raise error


def _in_envelope(inner: Readings, document: dict[str, Any], plan: Plan) -> Readings:
    """With what the object around a list says of its samples."""
    if inner.ticks is not None:
        if plan.has_unit_fields:
            return inner._replace(stated=_restated(inner.stated, document))
        return inner
    stamp, stated = _stamp(document, plan)
    stated = stated._replace(
        unit=stated.unit or inner.stated.unit,
        rate=stated.rate or inner.stated.rate,
        linear=inner.stated.linear,
    )
    if type(stamp) is list:
        return readings_of([*inner.xyz.T.tolist(), stamp], stated)
    ticks, stated = _batch_ticks(document, stamp, stated, len(inner.xyz))
    return inner._replace(ticks=ticks, stated=stated)


def _from_list(items: list[Any], columns: Columns, depth: int, most_plans: int) -> Content:
    if depth > MAX_DEPTH:
        raise StreamerError(TOO_DEEP)
    if not items:
        return None
    if type(items[0]) is list:
        return from_rows(items, columns)
    if type(items[0]) is not dict:
        return from_rows([items], columns)
    if (alike := _from_alike(items, columns, depth)) is not None:
        return alike
    found = []
    error = None
    for item in items:
        if type(item) is not dict:
            raise NoAxesError
        plan = plan_of(shape_of(item, depth), columns)
        try:
            found.append(_from_object(item, plan, columns, depth, most_plans))
        except NoAxesError as its_error:  # such as a battery's level among the samples
            error = its_error
        if plan_of.cache_info().misses > most_plans:
            raise StreamerError(_UNLIKE)
    whole = joined(found)
    if error and type(whole) is not Readings:
        raise error
    return whole


def _from_alike(items: list[Any], columns: Columns, depth: int) -> Readings | None:
    """The usual list, of single samples with the same fields, by the plan of the first."""
    keys = items[0].keys()
    plan = plan_of(shape_of(items[0], depth), columns)
    if not plan.is_plain or plan.sample is None:
        return None
    try:
        if not all(item.keys() == keys for item in items):
            return None
        rows = list(map(plan.sample, items))
    except (AttributeError, LookupError, TypeError):
        return None
    if type(rows[0][0]) is list:
        return None
    return _from_values(list(zip(*rows, strict=True)), plan.stated)


def _from_values(columns: list[Any], stated: Stated) -> Readings:
    if len(columns) > 3 and type(columns[3][0]) is str:
        columns[3], stated = from_texts(columns[3], stated)
    return readings_of(columns, stated)


def joined(found: list[Content], before: Source = ()) -> Readings | OtherSensor | None:
    """The acceleration among several items as one batch. It must be one device's.

    `before` is the source of earlier samples. A field that differs in every item only counts them.
    """
    samples = [one for one in found if isinstance(one, Reading | Readings)]
    samples = [one for one in samples if not one.stated.linear] or samples
    if not samples:
        return next((one for one in found if type(one) is OtherSensor), None)
    sources = list(dict.fromkeys(one.source for one in samples))
    only_counts = len(sources) == len(samples) > 2
    for source in () if only_counts else sources:
        if mixture := difference(before or sources[0], source):
            raise StreamerError(mixture)
    parts: list[Readings] = []
    for kind, run in groupby(samples, type):
        alike: list[Any] = list(run)
        parts += [_from_singles(alike)] if kind is Reading else alike
    ticks = [part.ticks for part in parts if part.ticks is not None]
    if 0 < len(ticks) < len(parts):
        raise StreamerError(_UNLIKE)
    return parts[0]._replace(
        ticks=np.concatenate(ticks) if ticks else None,
        xyz=np.concatenate([part.xyz for part in parts]),
        invalid=sum(part.invalid for part in parts),
        end=parts[-1].end,
        source=samples[0].source,
    )


def _from_singles(singles: list[Reading]) -> Readings:
    rows = [single.values for single in singles]
    if len(set(map(len, rows))) > 1:
        raise StreamerError(_UNLIKE)
    return readings_of(list(zip(*rows, strict=True)), singles[0].stated)


def from_rows(rows: list[Any], columns: Columns) -> Readings:
    width = len(rows[0])
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        raise StreamerError(_ROWS)
    cells = list(zip(*rows, strict=True))
    return _from_values([cells[place] for place in places_in_row(width, columns)], Stated())


@lru_cache(maxsize=64)
def places_in_row(width: int, columns: Columns) -> tuple[int, ...]:
    """Those of x, y, z and any time, in a row of values with no names."""
    places = list(range(min(width, 5)))
    if columns and all(name.isdecimal() and len(name) < 5 for name in columns):
        if missing := [name for name in columns if not 0 < int(name) <= width]:
            raise not_found([f"column {name}" for name in missing])
        places = [int(name) - 1 for name in columns]
    if len(places) not in (3, 4):
        raise NoAxesError(_ROWS)
    return (*places[-3:], *places[:-3])


def _is_android_event(document: dict[str, Any]) -> bool:
    kind = document.get("type")
    return type(kind) is str and kind.startswith("android.") and "x" not in document


def _from_android_event(document: dict[str, Any]) -> Reading | OtherSensor:
    """SensorSpot's, whose other sensors share the topic."""
    kind = document["type"]
    if not kind.startswith("android.sensor.accelerometer"):
        return OtherSensor(sensor_of(kind) or "wrong sensor")
    values = document.get("values")
    if type(values) is not list or len(values) < 3 or "timestamp" not in document:
        raise StreamerError("an Android sensor event needs three values and a timestamp")
    return Reading((*values[:3], document["timestamp"]), _ANDROID)
