"""Reads what a JSON object says of its samples' times and units."""

from functools import lru_cache
from typing import Any

import numpy as np

from streamer.errors import StreamerError
from streamer.formats.fields import gives_date
from streamer.formats.payloads.json_plans import (
    Plan,
)
from streamer.formats.payloads.native import check_rate, even_times
from streamer.formats.payloads.readings import (
    Stated,
)
from streamer.formats.payloads.stamps import from_text, from_texts, unit_since_1970
from streamer.formats.units.acceleration import parse_unit
from streamer.formats.units.timebase import TICKS, parse_time_unit

MAX_UNIT_CHARACTERS = 80


def stamp_of(document: dict[str, Any], plan: Plan) -> tuple[Any, Stated]:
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
        stated = restated(stated, document)
    if type(stamp) is str:
        return from_text(stamp, stated)
    if type(stamp) is list and stamp and type(stamp[0]) is str:
        return from_texts(stamp, stated)
    return stamp, stated


def batch_ticks(
    document: dict[str, Any], stamp: Any, stated: Stated, count: int
) -> tuple[Any, Stated]:
    """From the one stamp of a batch. With no rate, its samples share it, and are spread later."""
    if "t0" in document:
        stamp = document["t0"]
        if type(stamp) is str:
            stamp, stated = from_text(stamp, stated)
        start = _number(stamp, "t0")
        usual_unit = "s"
    elif stamp is None:
        return None, stated
    else:
        start = _number(stamp, "time")
        usual_unit = None
    if stated.rate and (unit := stated.time_unit or unit_since_1970(start) or usual_unit):
        return even_times(start, stated.rate / TICKS[unit], count), _evenly_in(stated, unit)
    return np.full(count, start), stated


@lru_cache(maxsize=1024)
def _evenly_in(stated: Stated, time_unit: str) -> Stated:
    return stated._replace(time_unit=time_unit, even=True)


def restated(stated: Stated, document: dict[str, Any]) -> Stated:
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
