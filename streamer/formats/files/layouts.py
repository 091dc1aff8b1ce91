"""Which of a file's tables hold the acceleration, and what each app's layout needs besides."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.fields import Fields
from streamer.formats.files import cells
from streamer.formats.files.bundles import Bundle, Opener, open_bundle
from streamer.formats.files.clocks import clock_of
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.rows import Raw, Rows, fields_of, header_rule
from streamer.formats.files.tables import file_table
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.recording import Recording
from streamer.formats.units.acceleration import SI

Progress = Callable[[float], object]

# Best first. Sensor Logger's "accelerometer" has no gravity; phyphox's has.
_TABLES = (
    "totalacceleration",
    "accelerometer",
    "rawdata",
    "acceleration(withg)?",
    "accelerometeruncalibrated",
    "linearaccel.*",
)
SHL_MODES = np.array(["", "still", "walk", "run", "bike", "car", "bus", "train", "subway"], object)
_NUMBERS = HeaderRule(
    lambda header: len(header) >= 2, "the columns of the SHL data set", optional=True
)


def read_layout(path: Path, hints: Hints, progress: Progress) -> Iterator[Raw]:
    if path.name.lower().endswith("_motion.txt") and not hints.columns:
        yield from _shl(path, progress)
        return
    with open_bundle(path) as bundle:
        if bundle is None:
            yield from _table(partial(file_table, path), hints, path.name, progress)
        else:
            clock = clock_of(bundle)
            for raw in _best_of(bundle, hints, path.name, progress):
                yield raw._replace(chunk=replace(raw.chunk, clock=clock or raw.chunk.clock))


def _table(opener: Opener, hints: Hints, name: str, progress: Progress = float) -> Iterator[Raw]:
    with opener(header_rule(hints)) as table:
        fields = fields_of(table.header, hints)
        assert fields
        raws = Rows(table, fields, hints, name).read(progress)
        # With several sensors on, Physics Toolbox writes a row for each event of any of them.
        yield from (
            _without_repeats(raws) if "gFx" in table.header and len(table.header) > 6 else raws
        )


def _best_of(bundle: Bundle, hints: Hints, name: str, progress: Progress) -> Iterator[Raw]:
    usable = [key for key in bundle if _header(bundle[key], hints)]
    named = [key for pattern in _TABLES for key in usable if re.fullmatch(pattern, key)]
    if named[:1] == ["accelerometer"] and "seconds_elapsed" in _header(
        bundle["accelerometer"], hints
    ):
        if "gravity" in usable:
            gravity = _table(bundle["gravity"], hints, name)
            yield from _with_gravity(
                _table(bundle["accelerometer"], hints, name, progress), gravity
            )
            return
        if not (named := named[1:]):
            raise StreamerError(
                "there is no gravity in its Accelerometer: record Gravity or Total Acceleration too"
            )
    if not named and (len(usable) != 1 or re.search("gyro|magn|grav", usable[0])):
        tables = (
            textwrap.shorten(", ".join(usable or bundle), 100, placeholder=" ...") or "no table"
        )
        raise StreamerError(
            f"cannot tell which table holds the acceleration (it has {tables}): give that file, or each of several"
        )
    if (best := (named or usable)[0]).startswith("linear"):
        raise StreamerError(
            "it has only linear acceleration, with no gravity: record acceleration with g"
        )
    yield from _table(bundle[best], hints, name, progress)


def _header(opener: Opener, hints: Hints) -> list[str]:
    with suppress(StreamerError), opener(header_rule(hints)) as table:
        return table.header
    return []


def _without_repeats(raws: Iterator[Raw]) -> Iterator[Raw]:
    for raw in raws:
        changed = np.flatnonzero(
            np.diff(bounded(raw.chunk.xyz), axis=0, prepend=np.nan).any(axis=1)
        )
        yield raw._replace(chunk=raw.chunk.rows(changed))


class _Alongside:
    """A second table, read just far enough to cover each chunk of the first."""

    def __init__(self, parts: Iterator[tuple[Array, Array]]) -> None:
        self._parts = parts
        self._t, self._values = next(parts)

    def covering(self, t: Array) -> tuple[Array, Array]:
        first = max(int(np.searchsorted(self._t, t[0])) - 1, 0)
        self._t, self._values = self._t[first:], self._values[first:]
        while self._t[-1] < t[-1] and (part := next(self._parts, None)):
            self._t, self._values = (
                np.concatenate([self._t, part[0]]),
                np.concatenate([self._values, part[1]]),
            )
        return self._t, self._values


def _with_gravity(linear: Iterator[Raw], gravity: Iterator[Raw]) -> Iterator[Raw]:
    alongside = _Alongside(raw.chunk.samples for raw in gravity)
    for raw in linear:
        t, xyz = alongside.covering(raw.chunk.t)
        added = np.stack(
            [np.interp(raw.chunk.t, t, axis) for axis in xyz.T], axis=1, dtype=np.float32
        )
        yield raw._replace(chunk=replace(raw.chunk, xyz=bounded(raw.chunk.xyz) + bounded(added)))


def _shl(path: Path, progress: Progress) -> Iterator[Raw]:
    label_file = path.with_name("Label.txt")
    labels = _Alongside(_shl_labels(label_file)) if label_file.is_file() else None
    with file_table(path, _NUMBERS._replace(accepts=lambda header: len(header) >= 4)) as table:
        for raw in Rows(table, Fields((1, 2, 3), 0, "ms", SI), NO_HINTS, path.name).read(progress):
            if labels:
                t, modes = labels.covering(raw.chunk.t)
                latest = np.searchsorted(t, raw.chunk.t, "right") - 1
                mode = np.where((latest >= 0) & (raw.chunk.t - t[latest] < 1000), modes[latest], "")
                raw = raw._replace(chunk=Recording(raw.chunk.t, raw.chunk.xyz, mode))
            yield raw


def _shl_labels(path: Path) -> Iterator[tuple[Array, Array]]:
    with file_table(path, _NUMBERS) as table:
        for number, rows in enumerate(table.chunks([0, 1], numeric=[0, 1])):
            t, code = (cells.numbers(rows[column]).to_numpy() for column in "01")
            known = np.isin(code, range(len(SHL_MODES))) & np.isfinite(t)
            if known.any():
                yield t[known], SHL_MODES[code[known].astype(int)]
            elif len(rows) > 1 or not number:
                raise StreamerError(
                    "its Label.txt has no labels: each line needs a time and a code from 0 to 8"
                )
