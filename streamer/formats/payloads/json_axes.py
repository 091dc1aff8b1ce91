"""Reads a JSON object that has axes: one sample, or a list for each axis."""

from typing import Any

import msgspec
import numpy as np

from streamer.errors import StreamerError
from streamer.formats.pauses import Event, Pauses, pauses_of
from streamer.formats.payloads.json_plans import Columns, Plan, not_found
from streamer.formats.payloads.json_times import batch_ticks, restated, stamp_of
from streamer.formats.payloads.readings import (
    Reading,
    Readings,
    Stated,
    readings_of,
)


class _PhyphoxEvent(msgspec.Struct, rename="camel"):
    event: str
    experiment_time: float
    system_time: float


class _PhyphoxClock(msgspec.Struct):
    events: list[_PhyphoxEvent]


def from_axes(document: dict[str, Any], plan: Plan, columns: Columns) -> Reading | Readings:
    assert plan.axes
    if plan.nested_fields and type(nested := plan.nested_fields(document)) is dict:
        document = nested | document
    try:
        if plan.sample and "t0" not in document:
            values = plan.sample(document)
            if type(values[0]) is not list and type(values[-1]) is not str:
                if plan.has_unit_fields:
                    return Reading(values, restated(plan.stated, document))
                return Reading(values, plan.stated)
        values = plan.axes(document)
        stamp, stated = stamp_of(document, plan)
    except IndexError:
        raise not_found(columns) from None
    if plan.gravity:
        values = _with_gravity(values, plan.gravity(document))
    if type(values[0]) is list:
        return _from_columns(list(values), stamp, stated, document)
    return Reading((*values, stamp) if plan.stamps else values, stated)


def _with_gravity(linear: tuple[Any, ...], gravity: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        with np.errstate(all="ignore"):
            return tuple(np.add(np.array(linear, float), np.array(gravity, float)).tolist())
    except TypeError, ValueError, OverflowError:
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
        ticks, stated = batch_ticks(document, stamp, stated, len(columns[0]))
        if ticks is not None:
            columns.append(ticks)
    readings = readings_of(columns, stated, end=document.get("end") is True)
    if "clock" in document:
        readings.pauses = _pauses(document["clock"])
    return readings


def _pauses(clock: Any) -> Pauses | None:
    try:
        events = msgspec.convert(clock, _PhyphoxClock).events
    except msgspec.ValidationError:  # a field of the same name, from something else
        return None
    return pauses_of(Event(one.event, one.experiment_time, one.system_time) for one in events)
