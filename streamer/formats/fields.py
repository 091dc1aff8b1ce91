"""Finds time and acceleration among the names of a file's columns or a message's fields."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from streamer.formats.names import MAX_COLUMNS, MAX_NAME_LENGTH, words_of
from streamer.formats.sensors import other_sensor
from streamer.formats.units.acceleration import IN_G, IN_MG, SI, Unit
from streamer.formats.units.timebase import TICKS
from streamer.formats.wallclock import is_utc

Axes = tuple[int, int, int]
MAX_CLOCKS = 4

_G_FORCE = ("gf", "gforce")  # Physics Toolbox, in whose files ax, ay and az have no gravity
# What is left of a name without its axis, best first.
_WITH_GRAVITY = (
    "|".join(_G_FORCE),
    r".*(total|includinggravity|withg).*",
    r"(?!.*(lin|user|body|free|uncal|bias|accur|cov)).*acc.*",
    r"ac?l?|",
    r"(?!.*bias).*acc.*uncal.*",
)
_WITHOUT_GRAVITY = r".*(lin|user|body|free).*acc.*|.*acc.*lin.*"
_GRAVITY = r".*grav(ity)?(acc.*)?"
_DATE = r"date|datum|fecha"
_TIMES = (
    r"accelerometertimestamp.*",  # SensorLog stamps each sensor apart
    r"t|ts|time|timestamp",
    r"timesincestart|(seconds|time)?elapsed(time|seconds)?"
    r"|(sensor|event|unix|epoch|up)time(stamp)?|epoch|unix|",
    r"(sample|relative|device|system|local|utc)time(stamp)?|time(stamp)?(utc|local|unix|epoch)",
    r"datetime|loggingtime|yyyy.*|utc|zeit|tijd|temps|tiempo",
    r".*(timestamps?|datetime)(utc|local)?|(.*header)?stamp|.*acc.*time"
    r"|(phone|host|pc|wall|clock|gps|rtc|iso|real|log|record(ing)?)time|(created|recorded)at",
    _DATE,
)
_AXES = ("x", "y", "z")
_BARE_AXIS = re.compile(r"(?i).*\.(ac?_?)?[xyz]")  # at the end of a dotted path
_DATE_TEXT = re.compile(r"\w[-/. ]\w+[-/., ]+\d{2,4}[ T_,]+\d\d?[:-]\d\d")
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


class Clock(NamedTuple):
    """A column of time, and the unit that its name states."""

    column: int
    unit: str | None = None


class Fields(NamedTuple):
    """The columns that hold each thing, and the units that their names state."""

    axes: Axes
    t: int | None = None
    time_unit: str | None = None
    unit: Unit | None = None
    linear: bool = False  # whether the axes' names say that they lack gravity; the data decides
    gravity: Axes | None = None
    clocks: tuple[Clock, ...] = ()  # those besides `t`, one of which may give the date
    date: int | None = None  # the day, where `t` holds only the time of day
    mode: int | None = None

    @property
    def columns(self) -> list[int]:
        clocks = [clock.column for clock in self.clocks]
        wanted = (*self.axes, *(self.gravity or ()), self.t, *clocks, self.date, self.mode)
        return sorted({column for column in wanted if column is not None})


class _Triple(NamedTuple):
    axes: Axes
    unit: Unit | None


def find_fields(names: Sequence[str]) -> Fields | None:
    """None if there are no three axes of acceleration.

    >>> find_fields(["Time (ms)", "gyro_x", "gyro_y", "gyro_z", "accZ", "accY", "accX"])[:3]
    ((6, 5, 4), 0, 'ms')
    """
    names = [name[:MAX_NAME_LENGTH] for name in names[:MAX_COLUMNS]]
    triples = _triples(names)
    if not triples:
        return None
    stem = _acceleration(triples, names)
    if stem is None:
        return None
    linear = _first(_WITH_GRAVITY, [stem]) is None and bool(re.fullmatch(_WITHOUT_GRAVITY, stem))
    gravity = _first([_GRAVITY], [other for other in triples if other != stem])

    times = _times(names)
    clocks = _ranked(times, names)
    t = clocks[0].column if clocks else None
    date = _first([_DATE], times)
    return Fields(
        axes=triples[stem].axes,
        t=t,
        time_unit=clocks[0].unit if clocks else None,
        unit=triples[stem].unit,
        linear=linear,
        gravity=triples[gravity].axes if linear and gravity else None,
        clocks=tuple(clocks[1:MAX_CLOCKS]),
        date=times[date].column if date and times[date].column != t else None,
        mode=times["mode"].column if "mode" in times else None,
    )


def find_other_sensor(names: Sequence[str]) -> tuple[str, str] | None:
    """A sensor whose three axes are among the names, and the name of its first axis.

    >>> find_other_sensor(["t", "X (deg/s)", "Y (deg/s)", "Z (deg/s)"])
    ('gyroscope', 'X (deg/s)')
    """
    for triple in _triples(names[:MAX_COLUMNS]).values():
        name = names[triple.axes[0]]
        if sensor := other_sensor(name):
            return sensor, name[:MAX_NAME_LENGTH]
    return None


def find_clocks(names: Sequence[str]) -> list[Clock]:
    """Every column of time, the likeliest first. One that `gives_date` outranks the rest.

    >>> find_clocks(["Phone timestamp", "x", "sensor timestamp [ns]"])
    [Clock(column=2, unit='ns'), Clock(column=0, unit=None)]
    """
    return _ranked(_times(names[:MAX_COLUMNS]), names)


def gives_date(stamp: object, unit: str | None = None) -> bool:
    """Whether a stamp is a date with its time, or a count since 1970.

    >>> gives_date("2024-03-14T09:15:20"), gives_date(1710407720000), gives_date(5000)
    (True, True, False)
    """
    if isinstance(stamp, str):
        return bool(_DATE_TEXT.search(stamp[:MAX_NAME_LENGTH]))
    if not isinstance(stamp, int | float) or not abs(stamp) < 1e20:
        return False
    units = [unit] if unit else ["s", "ms", "us", "ns"]
    return any(is_utc(stamp / TICKS[one]) for one in units)


def _acceleration(triples: dict[str, _Triple], names: Sequence[str]) -> str | None:
    """The stem of the best axes that are not another sensor's."""
    firsts = {stem: names[triple.axes[0]] for stem, triple in triples.items()}
    stems = [stem for stem, name in firsts.items() if not other_sensor(name)]
    best = _first((*_WITH_GRAVITY, _WITHOUT_GRAVITY), stems)
    if best is not None:
        return best
    unnamed = [stem for stem in stems if _BARE_AXIS.fullmatch(firsts[stem]) or triples[stem].unit]
    return unnamed[0] if len(unnamed) == 1 else None


def _ranked(times: dict[str, Clock], names: Sequence[str]) -> list[Clock]:
    found: dict[int, Clock] = {}
    for pattern in _TIMES:
        for stem in filter(re.compile(pattern).fullmatch, times):
            clock = times[stem]
            if stem == "time" and "secondselapsed" in times:  # Sensor Logger
                clock = clock._replace(unit="ns")
            if not other_sensor(names[clock.column]) or stem.startswith("gps"):
                found.setdefault(clock.column, clock)
    return list(found.values())


def _without_unit(name: str) -> tuple[list[str], Unit | None]:
    """The name's words, and the unit of acceleration that followed them."""
    words, bracket = words_of(name)
    unit = SI if bracket.startswith("m/s") else _UNIT_WORDS.get(bracket)
    while len(words) > 1 and words[-1] in _UNIT_WORDS:
        unit = _UNIT_WORDS[words.pop()] or unit
    return words, unit


def _axes_and_stems(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each way to read a name as an axis and the rest."""
    text = "".join(words)
    yield text[-1:], text[:-1]
    yield text[:1], text[1:]
    for place, word in enumerate(words[:-1]):
        if word in _AXES or re.fullmatch(r"(a|acc|accel)[xyz]", word):
            yield word[-1], "".join([*words[:place], word[:-1], *words[place + 1 :]])
            return


def _triples(names: Sequence[str]) -> dict[str, _Triple]:
    """By stem, which is what is left of a name without its axis and its unit."""
    columns: dict[str, dict[str, int]] = {}
    units: dict[str, Unit | None] = {}
    for column, name in enumerate(names):
        words, unit = _without_unit(name)
        for axis, stem in _axes_and_stems(words):
            if axis in _AXES:
                # Bare axes are told apart by their units, as in "X (g)" beside "X (deg/s)".
                stem = stem or other_sensor(name) or ""
                columns.setdefault(stem, {}).setdefault(axis, column)
                units[stem] = IN_G if stem in _G_FORCE else unit
    return {
        stem: _Triple((by_axis["x"], by_axis["y"], by_axis["z"]), units[stem])
        for stem, by_axis in columns.items()
        if len(by_axis) == 3
    }


def _times(names: Sequence[str]) -> dict[str, Clock]:
    """Every column, by what is left of its name without a unit of time.

    A dotted path goes by its last part too, if no shorter name has taken that.
    """
    found: dict[str, Clock] = {}
    leaves = [(column, name.rpartition(".")[2]) for column, name in enumerate(names) if "." in name]
    for column, name in (*enumerate(names), *leaves):
        words, bracket = words_of(name)
        unit = "min" if bracket in ("min", "minutes") else _TIME_UNITS.get(bracket)
        if words and words[-1] in _TIME_UNITS:
            unit = _TIME_UNITS[words.pop()]
            if words[-1:] == ["in"]:
                words.pop()
        if words or unit:
            found.setdefault("".join(words), Clock(column, unit))
    return found


def _first(patterns: Sequence[str], stems: Collection[str]) -> str | None:
    for pattern in patterns:
        for stem in stems:
            if re.fullmatch(pattern, stem):
                return stem
    return None
