"""Finds time and acceleration among the names of a file's columns or a message's fields."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from streamer.formats.units.acceleration import IN_G, IN_MG, SI, Unit

Axes = tuple[int, int, int]
MAX_COLUMNS = 1000  # that are looked at

# What is left of a name without its axis, best first.
_WITH_GRAVITY = (
    r"gf|gforce",  # Physics Toolbox, in whose files ax, ay and az have no gravity
    r".*(total|includinggravity|withg).*",
    r"(?!.*(lin|user|body|free|uncal|bias|accur)).*acc.*",
    r"a|",
    r"(?!.*bias).*acc.*uncal.*",
)
_WITHOUT_GRAVITY, _GRAVITY = r".*(lin|user|body|free).*acc.*|.*acc.*lin.*", r"(motion)?grav(ity)?"
_DATE = r"date|datum|fecha"
_TIMES = (
    r"accelerometertimestamp.*",  # SensorLog stamps each sensor apart
    r"t|ts|time|timestamp",
    r"timesincestart|(seconds|time)?elapsed(time|seconds)?|(sensor|event|unix|epoch|up)time(stamp)?|epoch|unix|",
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


def _words(name: str) -> tuple[list[str], str]:
    """The words before any bracket, and the text inside it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name)).lower()
    before, inside = [*re.split(r"[(\[]|(?=m/s)", spaced, maxsplit=1), ""][:2]
    return re.findall(r"[^\W_]+", before), inside.strip(")] ")


def _triples(names: Sequence[str]) -> dict[str, tuple[Axes, Unit | None]]:
    found: dict[str, dict[str, int]] = {}
    units: dict[str, Unit | None] = {}
    for column, name in enumerate(names):
        words, bracket = _words(name)
        unit = SI if bracket.startswith("m/s") else _UNIT_WORDS.get(bracket)
        while len(words) > 1 and words[-1] in _UNIT_WORDS:
            unit = _UNIT_WORDS[words.pop()] or unit
        text = "".join(words)
        for axis, stem in (text[-1:], text[:-1]), (text[:1], text[1:]):
            if axis in ("x", "y", "z"):
                found.setdefault(stem, {}).setdefault(axis, column)
                units[stem] = IN_G if stem in ("gf", "gforce") else unit
    return {
        stem: ((at["x"], at["y"], at["z"]), units[stem])
        for stem, at in found.items()
        if len(at) == 3
    }


def _times(names: Sequence[str]) -> dict[str, tuple[int, str | None]]:
    found: dict[str, tuple[int, str | None]] = {}
    for column, name in enumerate(names):
        words, bracket = _words(name)
        unit = "min" if bracket in ("min", "minutes") else _TIME_UNITS.get(bracket)
        if words and words[-1] in _TIME_UNITS:
            unit = _TIME_UNITS[words.pop()]
            words = words[:-1] if words[-1:] == ["in"] else words
        if words or unit:
            found.setdefault("".join(words), (column, unit))
    return found


def _first(patterns: Sequence[str], stems: Sequence[str]) -> str | None:
    return next(
        (stem for pattern in patterns for stem in stems if re.fullmatch(pattern, stem)), None
    )


def find_fields(names: Sequence[str]) -> Fields | None:
    """None if there are no three axes of acceleration.

    >>> find_fields(["Time (ms)", "gyro_x", "gyro_y", "gyro_z", "accZ", "accY", "accX"])[:3]
    ((6, 5, 4), 0, 'ms')
    """
    names = [name[:200] for name in names[:MAX_COLUMNS]]
    triples, times = _triples(names), _times(names)
    stem = _first((*_WITH_GRAVITY, _WITHOUT_GRAVITY), list(triples))
    if stem is None:
        return None
    axes, unit = triples[stem]
    linear, gravity = _first(_WITH_GRAVITY, [stem]) is None, _first([_GRAVITY], list(triples))
    time, clock, date = (
        _first(patterns, list(times)) for patterns in (_TIMES, [_CLOCK_TEXT], [_DATE])
    )
    t, time_unit = (None, None) if time is None else times[time]
    if time == "time" and "secondselapsed" in times:  # Sensor Logger
        time_unit = "ns"
    return Fields(
        axes,
        t,
        time_unit,
        unit,
        linear,
        gravity=triples[gravity][0] if linear and gravity else None,
        clock=times[clock][0] if clock and clock != time else None,
        date=times[date][0] if date and date != time else None,
        mode=times["mode"][0] if "mode" in times else None,
    )
