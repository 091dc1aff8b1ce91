"""Keeps one accelerometer's rows, of a table that may mix sensors or devices."""

import operator
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.fields import Fields
from streamer.formats.files import cells
from streamer.formats.files.table_readers import TableReader
from streamer.formats.names import MAX_COLUMNS
from streamer.formats.sensors import (
    ACCELEROMETER,
    LINEAR,
    MOTION_SENSORS,
    device_fields,
    other_sensor,
    sensor_fields,
    sensor_of,
)

MAX_STREAMS = 1000
ROWS_TO_JUDGE = 240
MAX_TAKING_TURNS = 16
FEWEST_ROWS = 5  # with fewer, a sensor's name is a slip
TURNS_SHARE = 0.2  # of rows that are of another stream than the row before
JUMP_RATIO = 2  # of the step to the next row, to the step within a stream
_FRACTION = re.compile(r"[-+−]?\d*[.,]\d+(e[-+]?\d+)?;?", re.IGNORECASE)


def check_unmixed(xyz: Array) -> None:
    """Streams that take strict turns show in the samples, even where no column names them."""
    rows = bounded(xyz[:ROWS_TO_JUDGE]).astype(float)
    if len(rows) < ROWS_TO_JUDGE:
        return
    for streams in (2, 3):
        turns = rows.reshape(-1, streams, 3)
        means = turns.mean(axis=0)
        apart = np.linalg.norm(np.ptp(means, axis=0))
        spread = np.linalg.norm(turns.std(axis=0), axis=1).max()
        if apart > max(JUMP_RATIO * spread, np.linalg.norm(means, axis=1).max() / 2):
            raise StreamerError(
                f"its rows take turns among {streams} sensors or devices, and no column says "
                "which is which: add a column named sensor or device"
            )


def wrong_sensor(sensor: str, sign: str) -> str:
    return f"it is from the {sensor}, as {sign} says: give the accelerometer's file"


def several(things: str, place: str, names: Collection[str]) -> str:
    return (
        f"{place} names several {things} ({_listed(names)}): "
        f"choose one with --only, or with only={min(names)[:40]!r} in Python"
    )


def no_such_rows(only: str, names: Iterable[str]) -> str:
    return f"no row is of {only[:40]!r}: give --only one of {_listed(names)}"


class StreamFilter:
    """A filter of one table's rows. It refuses a table that leaves it more than one stream."""

    def __init__(self, table: TableReader, fields: Fields, only: str | None) -> None:
        self.devices: list[int] = []  # columns
        self._sensors: list[int] = []
        self._labels: list[int] = []  # which begin with a sensor's name, but may hold any text
        self._unknown: list[int] = []  # whose values take turns, and may mean either
        self._table = table
        self._only = only
        self._seen: dict[int, set[str]] = {}
        self._accelerometers: dict[int, str] = {}
        self._left_out = ""  # why
        self._sort_columns(fields)

    @property
    def columns(self) -> list[int]:
        return sorted({*self.devices, *self._sensors, *self._labels, *self._unknown})

    @property
    def why_nothing(self) -> str:
        """For a table of which no row was kept."""
        return self._left_out

    def kept(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._only is not None:
            rows = self._chosen(rows, self._only)
        for column in self._sensors:
            rows = self._of_accelerometer(rows, column)
        for column in self._labels:
            rows = self._without_other_sensors(rows, column)
        for column in (*self.devices, *self._unknown):
            self._require_one(column, _kinds(rows[str(column)]))
        return rows

    def several_devices(self) -> dict[str, str]:
        """Each device, and the `--only` that chooses it. This reads the table to its end."""
        if not self.devices:
            return {}
        found: dict[int, set[str]] = {column: set() for column in self.devices}
        for rows in self._table.chunks(self.columns):
            for column in self._sensors:
                rows = self._of_accelerometer(rows, column)
            for column, devices in found.items():
                devices.update(_kinds(rows[str(column)]))
                if len(devices) > MAX_STREAMS:
                    return {}
        column = max(found, key=lambda one: len(found[one]))
        if len(found[column]) < 2:
            return {}
        return {device: f"{column + 1}={device}" for device in sorted(found[column])}

    def _sort_columns(self, fields: Fields) -> None:
        table = self._table
        others = set(range(min(len(table.header), MAX_COLUMNS))) - set(fields.columns)
        if not others:
            return
        header = table.header if table.has_header else []
        devices = device_fields(header)
        sensors = sensor_fields(header)
        preview = table.preview
        for column in sorted(others):
            values = preview[column]
            kinds = set(values) - {""}
            name = header[column].lower() if header else ""
            is_named = column in sensors or column in devices
            if not is_named and any(map(_FRACTION.fullmatch, values[:3])):
                continue
            counts_rows = len(kinds) == len(values) and "serial" in name
            if len(kinds) > MAX_TAKING_TURNS and (counts_rows or column not in devices):
                continue
            meant = set(map(sensor_of, kinds)) - {None}
            has_acceleration = bool(meant & {ACCELEROMETER, LINEAR})
            if meant and ("sensor" in name or (has_acceleration and len(meant) > 1)):
                self._sensors.append(column)
            elif column in devices or (column in sensors and name.endswith("id")):
                self.devices.append(column)
            elif _take_turns(values, [preview[axis] for axis in fields.axes]):
                (self._sensors if has_acceleration else self._unknown).append(column)
            elif meant & MOTION_SENSORS and len(kinds) == 1 and (is_named or not header):
                self._labels.append(column)
            elif column in sensors and "sensor" in name:
                self._unknown.append(column)

    def _chosen(self, rows: pl.DataFrame, only: str) -> pl.DataFrame:
        """`only` is a value, perhaps after a column's name or number and an equals sign."""
        name, _, value = only.partition("=")
        named = [one for one in self.columns if name in (str(one + 1), self._table.header[one])]
        if not (named and value):
            named = self.columns
            value = only
        if not named:
            raise StreamerError("it has no column of sensors or devices: leave out --only")
        chosen = rows.filter(pl.any_horizontal(_is_in(one, [value]) for one in named))
        if len(rows) and not len(chosen) and not self._left_out:
            kinds = [kind for one in named for kind in _kinds(rows[str(one)])]
            self._left_out = no_such_rows(value, kinds)
        return chosen

    def _of_accelerometer(self, rows: pl.DataFrame, column: int) -> pl.DataFrame:
        kinds = _kinds(rows[str(column)])
        ranks = {kind: rank for kind in kinds if (rank := _rank(kind))}
        best = self._accelerometers.get(column)
        if best is None and ranks:
            best = self._accelerometers[column] = max(ranks, key=ranks.__getitem__)
        if best is None:
            return self._without_accelerometer(rows, column, kinds)
        wanted = [kind for kind in ranks if ranks[kind] >= _rank(best)][:MAX_TAKING_TURNS]
        usual = wanted
        if wanted != [best]:
            usual = [kind for kind in wanted if _count(rows, column, kind) >= FEWEST_ROWS]
        self._require_one(column, usual)
        return rows if kinds == wanted else rows.filter(_is_in(column, wanted))

    def _without_accelerometer(
        self, rows: pl.DataFrame, column: int, kinds: list[str]
    ) -> pl.DataFrame:
        unknown = [kind for kind in kinds if not other_sensor(kind)]
        if self._only and len(unknown) == len(kinds) == 1:
            return rows
        if unknown:
            self._left_out = (
                f"{self._title(column)} names no accelerometer ({_listed(kinds)}): "
                "choose its rows with --only"
            )
        elif kinds and not self._left_out:
            self._left_out = wrong_sensor(str(other_sensor(kinds[0])), self._title(column))
        return rows.clear()

    def _without_other_sensors(self, rows: pl.DataFrame, column: int) -> pl.DataFrame:
        kinds = _kinds(rows[str(column)])
        others = [kind for kind in kinds if other_sensor(kind) in MOTION_SENSORS]
        if not others:
            return rows
        self._left_out = wrong_sensor(str(other_sensor(others[0])), self._title(column))
        return rows.filter(~_is_in(column, others).fill_null(False))

    def _require_one(self, column: int, kinds: Sequence[str]) -> None:
        seen = self._seen.setdefault(column, set())
        seen.update(kinds)
        spellings = seen if column in self.devices else {kind.lower() for kind in seen}
        if len(spellings) > 1:
            things = "devices" if column in self.devices else "sensors or devices"
            raise StreamerError(several(things, self._title(column), seen))

    def _title(self, column: int) -> str:
        if self._table.has_header:
            return f"its column {self._table.header[column][:40]!r}"
        return f"its column {column + 1}"


def _rank(kind: str) -> int:
    """Higher for a likelier source of acceleration with gravity, and 0 for another sensor."""
    sensor = sensor_of(kind)
    if sensor != ACCELEROMETER:
        return int(sensor == LINEAR)
    if re.search("(?i)total|gravity", kind):
        return 4
    return 2 if "uncal" in kind.lower() else 3


def _kinds(column: pl.Series) -> list[str]:
    texts = column.unique().cast(pl.String).str.strip_chars().drop_nulls()
    return sorted(set(texts.head(MAX_STREAMS + 2)) - {""})


def _is_in(column: int, kinds: list[str]) -> pl.Expr:
    return pl.col(str(column)).cast(pl.String).str.strip_chars().is_in(kinds)


def _count(rows: pl.DataFrame, column: int, kind: str) -> int:
    return len(rows.filter(_is_in(column, [kind])))


def _listed(kinds: Iterable[str]) -> str:
    quoted = [repr(kind[:40]) for kind in sorted(kinds)]
    return textwrap.shorten(", ".join(quoted), 100, placeholder=" ...")


def _take_turns(values: list[str], axes: list[list[str]]) -> bool:
    """Whether the values alternate, and the samples are far smoother once sorted by them."""
    turns = sum(map(operator.ne, values, values[1:], strict=False))
    if turns <= TURNS_SHARE * len(values) or len(set(values)) > MAX_TAKING_TURNS:
        return False
    numbers = [cells.numbers(pl.Series(axis, dtype=pl.String)).to_numpy() for axis in axes]
    xyz = bounded(np.nan_to_num(np.stack(numbers, axis=1)))
    kinds = np.array(values)
    order = np.argsort(kinds, kind="stable")
    across = np.abs(np.diff(xyz, axis=0)).sum(axis=1)[kinds[1:] != kinds[:-1]]
    within = np.abs(np.diff(xyz[order], axis=0)).sum(axis=1)
    return bool(np.median(across) > JUMP_RATIO * np.median(within) > 0)
