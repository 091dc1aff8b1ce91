"""Works out, once for each shape of JSON object, where its samples are."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import msgspec

from streamer.errors import StreamerError
from streamer.formats.fields import Clock, Fields, find_clocks, find_fields, find_other_sensor
from streamer.formats.payloads.json_paths import Getter, Kind, Leaf, Shape, getter_of, leaves_of
from streamer.formats.payloads.readings import Stated
from streamer.formats.sensors import (
    ACCELEROMETER,
    LINEAR,
    device_fields,
    other_sensor,
    sensor_fields,
    sensor_of,
)

MAX_CLOCKS = 4
MAX_LISTS = 8  # that are searched for samples, in one object
_LISTS_OF_VALUES = Kind.COLUMN, Kind.TRIPLE
_NAMELESS = r"(?i)(.*\.)?(values?|data|xyz|v|vector|readings?|samples?|payload)"

Columns = tuple[str, ...]

_UNIT_FIELDS = ("unit", "time_unit", "rate")


class NoAxesError(StreamerError):
    """An object has no samples in it."""

    def __init__(
        self, text: str = "it has no x, y and z of acceleration: name them with --columns"
    ):
        super().__init__(text)


class Stamp(NamedTuple):
    """A field of time."""

    get: Getter
    stated: Stated


class Records(NamedTuple):
    """A list that may hold the samples, and the paths that the user has named within it."""

    get: Getter
    columns: Columns
    name: str = ""  # if that does not say that it is acceleration


class Plan(msgspec.Struct, frozen=True):
    """Where the objects of one shape have each thing."""

    axes: Getter | None = None  # gives x, y and z
    sample: Getter | None = None  # gives those and any time, where there is no choice of clocks
    gravity: Getter | None = None  # to be added
    stated: Stated = Stated()
    stamps: tuple[Stamp, ...] = ()  # the likeliest first
    lists: tuple[Records, ...] = ()
    sensors: tuple[tuple[str, Getter], ...] = ()  # fields that may name the sensor
    devices: tuple[tuple[str, Getter], ...] = ()
    has_unit_fields: bool = False
    nested_fields: Getter | None = None  # gives the axes' object, if it has t0 or units
    is_plain: bool = False  # `sample` is all there is to do
    other: str | None = None  # the sensor whose axes it has
    missing: Columns = ()  # of the user's paths


@lru_cache(maxsize=1024)
def plan_of(shape: Shape, columns: Columns) -> Plan:
    leaves = leaves_of(shape)
    if columns and (plan := _named_plan(leaves, columns)):
        return plan
    values = [leaf for leaf in leaves if leaf.kind is not Kind.RECORDS]
    spelt_out = [one for leaf in values for one in _spelt_out(leaf)]
    missing = tuple(path for path in columns if not _at(path, leaves))
    for candidates in values, spelt_out:
        if fields := find_fields([leaf.name for leaf in candidates]):
            return _with_axes(candidates, fields, leaves)
    lists = [leaf for leaf in leaves if leaf.kind is Kind.RECORDS]
    others = [sensor for leaf in lists if (sensor := other_sensor(leaf.name))]
    if found := find_other_sensor([leaf.name for leaf in spelt_out]):
        others.append(found[0])
    lists = [leaf for leaf in lists if not other_sensor(leaf.name)]
    lists.sort(key=lambda leaf: sensor_of(leaf.name) != ACCELEROMETER)
    plan = Plan(
        stamps=_stamps(values, find_clocks([leaf.name for leaf in values]), Stated()),
        lists=tuple(_records(leaf, columns) for leaf in lists[:MAX_LISTS]),
        other=others[0] if others else None,
        missing=missing,
    )
    return _with_labels(plan, leaves, lists[0] if lists else None)


@lru_cache(maxsize=1024)
def flat_plan_of(keys: tuple[str, ...]) -> Plan | None:
    """For an object with its axes and its one time at the top, whatever is within its fields."""
    plan = plan_of(keys, ())
    has_time = len(plan.stamps) == 1 or "t0" in keys
    return plan if plan.axes and has_time else None


def not_found(paths: Sequence[str]) -> StreamerError:
    return StreamerError(f"it has no {', '.join(paths)}: correct --columns")


def _records(leaf: Leaf, columns: Columns) -> Records:
    is_named = sensor_of(leaf.name) in (ACCELEROMETER, LINEAR)
    return Records(leaf.getter(), columns, "" if is_named else leaf.name)


def _spelt_out(leaf: Leaf) -> list[Leaf]:
    """A list of three as its x, y and z."""
    if leaf.kind is not Kind.TRIPLE:
        return [leaf]
    if not (sensor_of(leaf.name) or re.fullmatch(f"{_NAMELESS}|(.*\\.)?(a|imu)", leaf.name)):
        return [leaf]
    return [Leaf(f"{leaf.name}.{axis}", (*leaf.path, place)) for place, axis in enumerate("xyz")]


def _with_axes(candidates: list[Leaf], fields: Fields, leaves: list[Leaf]) -> Plan:
    axes = [candidates[column] for column in fields.axes]
    stated = Stated(unit=fields.unit, linear=fields.linear and not fields.gravity)
    clocks = [] if fields.t is None else [Clock(fields.t, fields.time_unit), *fields.clocks]
    each = [clock for clock in clocks if candidates[clock.column].kind in _LISTS_OF_VALUES]
    if axes[0].kind in _LISTS_OF_VALUES and each:
        clocks = each
    stamps = _stamps(candidates, clocks, stated)
    picked = [*axes, *(candidates[clock.column] for clock in clocks[:1])]
    gravity = [candidates[column] for column in fields.gravity or ()]
    plan = Plan(
        axes=_picker(axes),
        sample=_picker(picked) if len(clocks) < 2 and not gravity else None,
        gravity=_picker(gravity) if gravity else None,
        stated=stamps[0].stated if stamps else stated,
        stamps=stamps,
    )
    return _with_labels(plan, leaves, axes[0])


def _stamps(leaves: list[Leaf], clocks: Sequence[Clock], stated: Stated) -> tuple[Stamp, ...]:
    stamps = []
    for column, unit in clocks[:MAX_CLOCKS]:
        leaf = leaves[column]
        stamps.append(Stamp(leaf.getter(), stated._replace(time_unit="s" if leaf.parts else unit)))
    return tuple(stamps)


def _with_labels(plan: Plan, leaves: list[Leaf], samples: Leaf | None) -> Plan:
    """With the fields that say whose the samples are, and in what units."""
    values = [leaf for leaf in leaves if leaf.kind is Kind.VALUE and not other_sensor(leaf.name)]
    names = [leaf.name for leaf in values]
    units = [leaf for leaf in values if leaf.path[-1] in ("unit", "units")]
    sensors = [
        leaf
        for leaf in (*(values[column] for column in sensor_fields(names)), *units)
        if samples is None or _may_describe(leaf, samples)
    ]
    devices = [values[column] for column in device_fields(names)]
    above = samples.path[:-1] if samples else ()
    beside = [leaf for leaf in leaves if above and leaf.path[:-1] == above]
    has_nested = any(leaf.path[-1] in (*_UNIT_FIELDS, "t0", "end") for leaf in beside)
    has_unit_fields = has_nested or any(leaf.name in _UNIT_FIELDS for leaf in leaves)
    return msgspec.structs.replace(
        plan,
        sensors=tuple((leaf.name, leaf.getter()) for leaf in sensors),
        devices=tuple((leaf.name, leaf.getter()) for leaf in devices),
        has_unit_fields=has_unit_fields,
        nested_fields=getter_of(above) if has_nested else None,
        is_plain=bool(plan.sample and not (sensors or devices or has_unit_fields)),
    )


def _may_describe(field: Leaf, samples: Leaf) -> bool:
    above = field.path[:-1]
    return samples.path[: len(above)] == above or above[-1] in ("meta", "header", "tags", "sensor")


def _picker(leaves: list[Leaf]) -> Getter:
    """It gives the values of the axes, and of a time after them."""
    above = leaves[0].path[:-1]
    if all(leaf.path[:-1] == above and not leaf.parts for leaf in leaves):
        pick = itemgetter(*(leaf.path[-1] for leaf in leaves))
        if not above:
            return pick
        parent = getter_of(above)
        return lambda document: pick(parent(document))
    if len(leaves) > 3:
        axes = _picker(leaves[:3])
        time = leaves[3].getter()
        return lambda document: (*axes(document), time(document))
    getters = [leaf.getter() for leaf in leaves]
    return lambda document: tuple(get(document) for get in getters)


def _named_plan(leaves: list[Leaf], columns: Columns) -> Plan | None:
    """By the user's paths. None for an object with none of those axes: it is another logger's."""
    found = [_at(path, leaves) for path in columns]
    if any(found[-3:]):
        if not all(found):
            raise not_found([path for path in columns if not _at(path, leaves)])
        *time, x, y, z = range(len(found))
        named = [leaf for leaf in found if leaf]
        units = [clock.unit for clock in find_clocks([named[0].name])]
        fields = Fields((x, y, z), time[0] if time else None, units[0] if units else None)
        return _with_axes(named, fields, leaves)
    for leaf in leaves:
        prefix = f"{leaf.name.lower()}."
        if leaf.kind is Kind.RECORDS and _dotted(columns[-1]).startswith(prefix):
            inner = tuple(_dotted(path).removeprefix(prefix) for path in columns)
            outer = [one for one in found if one]
            stamps = _stamps(outer, [Clock(0)] * len(outer), Stated())
            plan = Plan(stamps=stamps, lists=(Records(leaf.getter(), inner[len(outer) :]),))
            return _with_labels(plan, leaves, leaf)
    return None


def _dotted(path: str) -> str:
    """
    >>> _dotted("$.Data[].values[0]")
    'data.values.0'
    """
    return re.sub(r"\[(\d+)\]", r".\1", re.sub(r"^\$\.|\[\*?\]", "", path)).lower()


def _at(path: str, leaves: list[Leaf]) -> Leaf | None:
    name = _dotted(path)
    above, _, last = name.rpartition(".")
    for leaf in leaves:
        if leaf.name.lower() == name and leaf.kind is not Kind.RECORDS:
            return leaf
        is_list = leaf.name.lower() == above and leaf.kind in _LISTS_OF_VALUES
        if is_list and re.fullmatch("[0-9]{1,4}", last):
            return Leaf(name, (*leaf.path, int(last)))
    return None
