"""Finds the samples in a JSON document, at any depth."""

from typing import Any

from streamer.errors import StreamerError
from streamer.formats.payloads.android_events import from_android_event, is_android_event
from streamer.formats.payloads.joining import UNLIKE, joined
from streamer.formats.payloads.json_axes import from_axes
from streamer.formats.payloads.json_paths import MAX_DEPTH, TOO_DEEP, shape_of
from streamer.formats.payloads.json_plans import (
    Columns,
    NoAxesError,
    Plan,
    flat_plan_of,
    not_found,
    plan_of,
)
from streamer.formats.payloads.json_times import batch_ticks, restated, stamp_of
from streamer.formats.payloads.readings import (
    Content,
    OtherSensor,
    Reading,
    Readings,
    Source,
    readings_of,
)
from streamer.formats.payloads.rows import from_rows, from_values
from streamer.formats.sensors import ACCELEROMETER, LINEAR, sensor_of

__all__ = ["Content", "NoAxesError", "joined", "parse_document"]

MAX_PLANS = 64  # new shapes in one message, each of which is slow to make sense of
_SOURCE_TYPES = str, int


def parse_document(document: Any, columns: Columns = (), depth: int = 1) -> Content:
    if type(document) is not dict:
        if type(document) is not list:
            raise NoAxesError
        return _from_list(document, columns, depth, plan_of.cache_info().misses + MAX_PLANS)
    plan = None if columns else flat_plan_of(tuple(document))
    if plan is None:
        if "values" in document and is_android_event(document) and not columns:
            return from_android_event(document)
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
    elif plan.axes and not (plan.sensors or plan.devices):
        return from_axes(document, plan, columns)
    return _from_object(document, plan, columns, depth, None)


def _are_numbers(stamps: Any) -> bool:
    return type(stamps) is list and bool(stamps) and type(stamps[0]) is not str


def _from_object(
    document: dict[str, Any], plan: Plan, columns: Columns, depth: int, most_plans: int | None
) -> Content:
    if "type" in document and not columns and is_android_event(document):
        return from_android_event(document)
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
        found = from_axes(document, plan, columns)
    else:
        found = _from_lists(document, plan, depth, most_plans)
    if type(found) is Reading or type(found) is Readings:
        found.source = source + found.source
        if is_linear:
            found.stated = found.stated._replace(linear=True)
    return found


def _from_lists(
    document: dict[str, Any], plan: Plan, depth: int, most_plans: int | None
) -> Content:
    """From the list that is named as acceleration, or else the only one with samples."""
    if document.get("name") == "test":  # Sensor Logger's test button
        return None
    most_plans = most_plans or plan_of.cache_info().misses + MAX_PLANS
    other = OtherSensor(plan.other) if plan.other else None
    error = NoAxesError(str(not_found(plan.missing))) if plan.missing else NoAxesError()
    found: dict[str, Readings] = {}
    for get, columns, name in plan.lists:
        try:
            inner = _from_list(get(document), columns, depth + 1, most_plans)
        except NoAxesError as inner_error:
            error = inner_error
            continue
        if type(inner) is Readings:
            if not (name or found):
                return _in_envelope(inner, document, plan)
            found[name] = inner
        elif type(inner) is OtherSensor:
            other = inner
        elif not found:
            return None
    found.pop("", None)  # linear acceleration, behind a list that may have the total
    if len(found) > 1:
        raise _several_lists(list(found))
    if found:
        return _in_envelope(found.popitem()[1], document, plan)
    if other:
        return other
    if any(type(value) is list and not value for value in document.values()) and plan.stamps:
        return None  # an empty batch
    raise error


def _several_lists(names: list[str]) -> StreamerError:
    first, second = (name[:40] for name in names[:2])
    return StreamerError(
        f"both {first!r} and {second!r} hold samples: "
        f"choose one with --columns, such as {first}[].t,{first}[].x,{first}[].y,{first}[].z"
    )


def _in_envelope(inner: Readings, document: dict[str, Any], plan: Plan) -> Readings:
    """With what the object around a list says of its samples."""
    if inner.ticks is not None:
        if plan.has_unit_fields:
            inner.stated = restated(inner.stated, document)
        return inner
    stamp, stated = stamp_of(document, plan)
    stated = stated._replace(
        unit=stated.unit or inner.stated.unit,
        rate=stated.rate or inner.stated.rate,
        linear=inner.stated.linear,
    )
    if type(stamp) is list:
        return readings_of([*inner.xyz.T.tolist(), stamp], stated)
    inner.ticks, inner.stated = batch_ticks(document, stamp, stated, len(inner.xyz))
    return inner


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
            raise StreamerError(UNLIKE)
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
    except AttributeError, LookupError, TypeError:
        return None
    if type(rows[0][0]) is list:
        return None
    return from_values(list(zip(*rows, strict=True)), plan.stated)
