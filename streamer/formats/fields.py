"""Finds time and acceleration among the names of a file's columns or a message's fields."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from streamer.formats.units.acceleration import IN_G, IN_MG, SI, Unit

Axes = tuple[int, int, int]
# No more than this is looked at.
MAX_COLUMNS = 1000
MAX_NAME_LENGTH = 200

_G_FORCE = ("gf", "gforce")  # Physics Toolbox, in whose files ax, ay and az have no gravity
# What is left of a name without its axis, best first.
_WITH_GRAVITY = (
    "|".join(_G_FORCE),
    r".*(total|includinggravity|withg).*",
    r"(?!.*(lin|user|body|free|uncal|bias|accur)).*acc.*",
    r"a|",
    r"(?!.*bias).*acc.*uncal.*",
)
_WITHOUT_GRAVITY = r".*(lin|user|body|free).*acc.*|.*acc.*lin.*"
_GRAVITY = r"(motion)?grav(ity)?"
_DATE = r"date|datum|fecha"
_TIMES = (
    r"accelerometertimestamp.*",  # SensorLog stamps each sensor apart
    r"t|ts|time|timestamp",
    r"timesincestart|(seconds|time)?elapsed(time|seconds)?"
    r"|(sensor|event|unix|epoch|up)time(stamp)?|epoch|unix|",
    r"(sample|relative|device|system|local|utc)time(stamp)?|time(stamp)?(utc|local|unix|epoch)",
    r"datetime|loggingtime|yyyy.*|utc|zeit|tijd|temps|tiempo",
    _DATE,
)
_CLOCK_TEXT = r"datetime|loggingtime|yyyy.*"
_TIME_UNITS = {
    **{unit: unit for unit in ("s", "ms", "us", "ns")},
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("millis", "msec", "milliseconds"), "ms"),
    **dict.fromkeys(("µs", "μs", "micros", "microseconds"), "us"),
    **dict.fromkeys(("nanos", "nanoseconds"), "ns"),
}
_UNIT_WORDS = {
    "g": IN_G,
    "mg": IN_MG,
    "ms2": SI,
    "mps2": SI,
    "mss": SI,
    "raw": None,
    "axis": None,
    "value": None,
}


class Fields(NamedTuple):
    """The columns that hold each thing, and the units that their names state."""

    axes: Axes
    t: int | None = None
    time_unit: str | None = None
    unit: Unit | None = None
    linear: bool = False  # whether the axes lack gravity
    gravity: Axes | None = None
    clock: int | None = None  # the time of day as text, beside a finer `t`
    date: int | None = None  # the day, where `t` holds only the time of day
    mode: int | None = None

    @property
    def columns(self) -> list[int]:
        wanted = (*self.axes, *(self.gravity or ()), self.t, self.clock, self.date, self.mode)
        return sorted({column for column in wanted if column is not None})


class _Triple(NamedTuple):
    axes: Axes
    unit: Unit | None


class _Time(NamedTuple):
    column: int | None = None
    unit: str | None = None


def find_fields(names: Sequence[str]) -> Fields | None:
    """None if there are no three axes of acceleration.

    >>> find_fields(["Time (ms)", "gyro_x", "gyro_y", "gyro_z", "accZ", "accY", "accX"])[:3]
    ((6, 5, 4), 0, 'ms')
    """
    names = [name[:MAX_NAME_LENGTH] for name in names[:MAX_COLUMNS]]
    triples = _triples(names)
    stem = _first((*_WITH_GRAVITY, _WITHOUT_GRAVITY), triples)
    if stem is None:
        return None
    linear = _first(_WITH_GRAVITY, [stem]) is None
    gravity = _first([_GRAVITY], triples)

    times = _times(names)
    time_stem = _first(_TIMES, times)
    time = _Time() if time_stem is None else times[time_stem]
    if time_stem == "time" and "secondselapsed" in times:  # Sensor Logger
        time = time._replace(unit="ns")

    def other_column(pattern: str) -> int | None:
        found = _first([pattern], times)
        if found is None or found == time_stem:
            return None
        return times[found].column

    return Fields(
        axes=triples[stem].axes,
        t=time.column,
        time_unit=time.unit,
        unit=triples[stem].unit,
        linear=linear,
        gravity=triples[gravity].axes if linear and gravity else None,
        clock=other_column(_CLOCK_TEXT),
        date=other_column(_DATE),
        mode=other_column("mode"),
    )


def _words(name: str) -> tuple[list[str], str]:
    """The words before any bracket, and the text inside it."""
    normal = unicodedata.normalize("NFKC", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", normal).lower()
    before, *inside = re.split(r"[(\[]|(?=m/s)", spaced, maxsplit=1)
    return re.findall(r"[^\W_]+", before), "".join(inside).strip(")] ")


def _without_unit(name: str) -> tuple[str, Unit | None]:
    """The name's letters and digits, and the unit of acceleration that followed them."""
    words, bracket = _words(name)
    unit = SI if bracket.startswith("m/s") else _UNIT_WORDS.get(bracket)
    while len(words) > 1 and words[-1] in _UNIT_WORDS:
        unit = _UNIT_WORDS[words.pop()] or unit
    return "".join(words), unit


def _triples(names: Sequence[str]) -> dict[str, _Triple]:
    """By stem, which is what is left of a name without its axis and its unit."""
    columns: dict[str, dict[str, int]] = {}
    units: dict[str, Unit | None] = {}
    for column, name in enumerate(names):
        text, unit = _without_unit(name)
        axis_last = (text[-1:], text[:-1])
        axis_first = (text[:1], text[1:])
        for axis, stem in (axis_last, axis_first):
            if axis in ("x", "y", "z"):
                columns.setdefault(stem, {}).setdefault(axis, column)
                units[stem] = IN_G if stem in _G_FORCE else unit
    return {
        stem: _Triple((by_axis["x"], by_axis["y"], by_axis["z"]), units[stem])
        for stem, by_axis in columns.items()
        if len(by_axis) == 3
    }


def _times(names: Sequence[str]) -> dict[str, _Time]:
    """Every column, by what is left of its name without a unit of time."""
    found: dict[str, _Time] = {}
    for column, name in enumerate(names):
        words, bracket = _words(name)
        unit = "min" if bracket in ("min", "minutes") else _TIME_UNITS.get(bracket)
        if words and words[-1] in _TIME_UNITS:
            unit = _TIME_UNITS[words.pop()]
            if words[-1:] == ["in"]:
                words.pop()
        if words or unit:
            found.setdefault("".join(words), _Time(column, unit))
    return found


def _first(patterns: Sequence[str], stems: Collection[str]) -> str | None:
    for pattern in patterns:
        for stem in stems:
            if re.fullmatch(pattern, stem):
                return stem
    return None
