"""Which of a file's tables hold the acceleration, and what each app's export needs besides."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.fields import Fields
from streamer.formats.files.alongside import Alongside
from streamer.formats.files.bundles import Bundle, Opener, open_bundle
from streamer.formats.files.headers import fields_of, header_rule
from streamer.formats.files.json_files import is_json, read_json
from streamer.formats.files.ordering import Ordering
from streamer.formats.files.rows import OnProgress, RawChunk, SampleReader
from streamer.formats.files.shl import is_shl, read_shl
from streamer.formats.files.streams import wrong_sensor
from streamer.formats.files.table_readers import file_table
from streamer.formats.files.time_of_day import timing_of
from streamer.formats.hints import Hints
from streamer.formats.names import words_of
from streamer.formats.sensors import other_sensor, sensor_of

# Best first. Sensor Logger's "accelerometer" has no gravity; phyphox's has.
_ACCELERATION_TABLES = (
    "totalacceleration",
    "accelerometer",
    "rawdata",
    "acceleration(withg)?",
    "accelerometeruncalibrated",
    "linearaccel.*",
)
_OTHER_SENSORS = "gyr|mag|grav"
_OTHER_TABLES = "orientation|compass|barometer|pressure|location(gps|network)?"


def read_raw_chunks(
    path: Path, hints: Hints, progress: OnProgress | None, ordering: Ordering
) -> Iterator[RawChunk]:
    if is_shl(path) and not hints.columns:
        yield from read_shl(path, progress, ordering)
        return
    if is_json(path):
        yield from ordering(read_json(path, hints, progress), hints)
        return
    with open_bundle(path) as bundle:
        if bundle is None:
            _check_name(path, hints)
            yield from _read_table(partial(file_table, path), hints, path.name, ordering, progress)
            return
        timing = timing_of(bundle)
        for raw in _read_bundle(bundle, hints, path.name, ordering, progress):
            if timing:
                raw = raw._replace(recording=timing.applied_to(raw.recording))
            yield raw


def _check_name(path: Path, hints: Hints) -> None:
    """A file's name tells its sensor, unless its columns do."""
    stem = path.name.partition(".")[0]
    sensor = other_sensor(stem)
    is_plain = re.search(_OTHER_SENSORS, stem.lower()) or re.fullmatch(_OTHER_TABLES, stem.lower())
    if not (sensor and is_plain and path.is_file()):
        return
    header = _header(partial(file_table, path), hints)
    fields = fields_of(header, hints)
    if fields:
        axis = header[fields.axes[0]]
        if sensor_of(axis) or fields.unit or re.fullmatch("(?i)ac?_?x", axis):
            return
    raise StreamerError(f"{wrong_sensor(sensor, 'its name')}, or its whole folder")


def _read_table(
    opener: Opener, hints: Hints, name: str, ordering: Ordering, progress: OnProgress | None = None
) -> Iterator[RawChunk]:
    with opener(header_rule(hints)) as table:
        fields = fields_of(table.header, hints)
        assert fields
        chunks = ordering(SampleReader(table, fields, hints, name).read(progress), hints)
        if _repeats_samples(table.header, fields):
            chunks = _without_repeats(chunks)
        yield from chunks


def _read_bundle(
    bundle: Bundle, hints: Hints, name: str, ordering: Ordering, progress: OnProgress | None
) -> Iterator[RawChunk]:
    headers = {key: _header(opener, hints) for key, opener in bundle.items()}
    usable = [key for key in bundle if headers[key]]
    ranked = [
        key for pattern in _ACCELERATION_TABLES for key in usable if re.fullmatch(pattern, key)
    ]
    best_is_accelerometer = ranked[:1] == ["accelerometer"]
    if best_is_accelerometer and _is_sensor_logger(headers["accelerometer"]):
        if "gravity" in usable:
            linear = _read_table(bundle["accelerometer"], hints, name, ordering, progress)
            gravity = _read_table(bundle["gravity"], hints, name, ordering)
            return _with_gravity(linear, gravity)
        ranked.remove("accelerometer")
        if not ranked:
            raise StreamerError(
                "there is no gravity in its Accelerometer: record Gravity or Total Acceleration too"
            )
    best = ranked[0] if ranked else _only_table(usable, bundle)
    return _read_table(bundle[best], hints, name, ordering, progress)


def _header(opener: Opener, hints: Hints) -> list[str]:
    """Empty if the table has no columns of samples."""
    with suppress(StreamerError), opener(header_rule(hints)) as table:
        return table.header
    return []


def _only_table(usable: list[str], bundle: Bundle) -> str:
    if len(usable) == 1:
        if sensor := other_sensor(usable[0]):
            raise StreamerError(wrong_sensor(sensor, "its table's name"))
        return usable[0]
    tables = textwrap.shorten(", ".join(usable or bundle), 100, placeholder=" ...")
    raise StreamerError(
        f"cannot tell which table holds the acceleration (it has {tables or 'no table'}): "
        "give that file, or each of several"
    )


def _is_sensor_logger(header: list[str]) -> bool:
    return "seconds_elapsed" in header


def _repeats_samples(header: list[str], fields: Fields) -> bool:
    """With several sensors on, Physics Toolbox writes a row for each event of any of them."""
    names = ["".join(words_of(name)[0]) for name in header]
    if names[fields.axes[0]] != "gfx":
        return False
    unused = [name for column, name in enumerate(names) if column not in fields.columns]
    of_other_sensors = [name for name in unused if name and "gf" not in name]
    return len(of_other_sensors) > 1


def _without_repeats(chunks: Iterator[RawChunk]) -> Iterator[RawChunk]:
    last = np.full((1, 3), np.nan, np.float32)
    for raw in chunks:
        xyz = raw.recording.xyz
        x, y, z = (xyz != np.concatenate([last, xyz[:-1]])).T
        changed = np.flatnonzero(x | y | z)
        last = xyz[-1:]
        if len(changed):
            yield raw._replace(recording=raw.recording.rows(changed))


def _with_gravity(linear: Iterator[RawChunk], gravity: Iterator[RawChunk]) -> Iterator[RawChunk]:
    alongside = Alongside(raw.recording.samples for raw in gravity)
    for raw in linear:
        chunk = raw.recording
        t, xyz = alongside.covering(chunk.t)
        axes = [np.interp(chunk.t, t, axis) for axis in xyz.T]
        added = np.stack(axes, axis=1, dtype=np.float32)
        total = bounded(chunk.xyz) + bounded(added)
        yield raw._replace(recording=replace(chunk, xyz=total))
