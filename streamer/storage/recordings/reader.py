"""The folder that `run --record` writes: its layout, and how it is read back.

    DIR/recording.json                          {"format": 1}
    DIR/<device>/device.txt                     the device's id
    DIR/<device>/<day>/<session>.samples.csv    also .predictions, .legs and .labels; .gz once closed

A session lasts until its trip is ended or its device falls silent. Past midnight UTC it goes on
under the same name in the next day's folder.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.extremes import HUGE
from streamer.formats.files import cells
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.tables import file_table
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock
from streamer.versioned import Versioned, decode_versioned

FORMAT = 1
MARKER, DEVICE_FILE = "recording.json", "device.txt"
HEADERS = {
    "samples": ["t", "x", "y", "z", "utc", "trip"],
    "predictions": [
        "t",
        "utc",
        "mode",
        "confidence",
        "family",
        "family_confidence",
        "raw",
        "base_mode",
    ],
    "legs": ["mode", "start", "end", "start_utc", "end_utc", "confidence", "coverage"],
    "labels": ["t", "mode", "trip", "sent_utc", "moved"],
}
_SAMPLES = re.compile(r"(\d{8}T\d{6}Z-[0-9a-f]+)\.samples\.csv(\.gz)?")


class Session(NamedTuple):
    device: str
    first_part: Path


def check_format(folder: Path) -> None:
    marker = folder / MARKER
    decode_versioned(
        marker.read_bytes(), Versioned, FORMAT, marker, f'it should hold {{"format": {FORMAT}}}'
    )


def sessions_in(folder: Path) -> list[Session] | None:
    """Those under a store, a device's folder or a day's. None if the folder is no part of a store."""
    above = [folder.resolve(), *folder.resolve().parents][:3]
    root = next((one for one in above if (one / MARKER).is_file()), None)
    if root is None or not folder.is_dir():
        return None
    check_format(root)
    firsts: dict[tuple[Path, str], Path] = {}
    for file in sorted(folder.glob("*/" * (2 - above.index(root)) + "*.samples.csv*")):
        if name := _SAMPLES.fullmatch(file.name):
            firsts.setdefault((file.resolve().parents[1], name[1]), file)
    return [
        Session((own / DEVICE_FILE).read_text("utf-8", "replace"), file)
        for (own, _), file in firsts.items()
    ]


def is_session(path: Path) -> bool:
    return bool(_SAMPLES.fullmatch(path.name)) and any(
        (one / MARKER).is_file() for one in path.resolve().parents[2:3]
    )


def read_session(path: Path) -> Iterator[Recording]:
    """From this part to the session's end, with each sample's label."""
    path = path.resolve()
    check_format(path.parents[2])
    labels, clock = _Labels(_parts(path, "labels")), None
    for part in _parts(path, "samples"):
        for rows in _rows(part, "samples") if part.parent >= path.parent else ():
            table = np.array([cells.numbers(rows[str(column)]).to_numpy() for column in range(6)])
            # A full disk can cut the last line short.
            t, x, y, z, utc, trip = table[:, (np.abs(table) < HUGE).all(axis=0)]
            if len(t):
                clock = _extended(clock, t, utc - t, trip)
                yield Recording(
                    t, np.stack([x, y, z], axis=1, dtype=np.float32), labels.of(t, trip), clock
                )
    if clock is None:
        raise StreamerError("it has no samples")


def _parts(path: Path, kind: str) -> list[Path]:
    name = f"{path.name.split('.')[0]}.{kind}.csv"
    days = path.parents[1]
    # Both exist for a moment while one is being compressed.
    return sorted(
        {
            file.parent: file for file in [*days.glob(f"*/{name}.gz"), *days.glob(f"*/{name}")]
        }.values()
    )


def _rows(part: Path, kind: str) -> Iterator[pl.DataFrame]:
    header = HEADERS[kind]
    if part.stat().st_size:
        with file_table(part, HeaderRule(lambda found: found == header, ",".join(header))) as table:
            yield from table.chunks(
                range(len(header)), numeric=range(len(header) if kind == "samples" else 0)
            )


def _extended(clock: WallClock | None, t: Array, offset: Array, trip: Array) -> WallClock:
    """With a piece for each new trip. After a clock restart, a time no longer tells its trip: the newest wins."""
    pieces = dict(zip(clock.starts, clock.offsets, strict=True)) if clock else {}
    for first in np.flatnonzero(np.diff(trip, prepend=np.nan) != 0).tolist():
        if not pieces or abs(offset[first] - [*pieces.values()][-1]) > 0.01:
            pieces = {start: old for start, old in pieces.items() if start < t[first]} | {
                t[first]: offset[first]
            }
    return WallClock(tuple(map(float, pieces.values())), tuple(map(float, pieces)), zone_s=0)


class _Labels:
    def __init__(self, parts: list[Path]) -> None:
        self._by_trip: dict[float, list[tuple[float, str]]] = defaultdict(list)
        for rows in (rows for part in parts for rows in _rows(part, "labels")):
            starts, modes = (
                cells.numbers(rows["0"]).fill_null(-np.inf),
                [mode.removeprefix("'") for mode in cells.labels(rows["1"])],
            )
            for start, mode, trip, moved in zip(
                starts, modes, cells.numbers(rows["2"]), rows["4"], strict=True
            ):
                if trip is not None:
                    self._by_trip[trip].append((start, mode))
                    earlier = self._by_trip[trip - 1] if moved == "1" else []
                    for place in [place for place, (_, said) in enumerate(earlier) if said == mode][
                        -1:
                    ]:
                        del earlier[place]

    def of(self, t: Array, trip: Array) -> Array:
        mode = np.full(len(t), "", object)
        for number in set(np.unique(trip).tolist()) & set(self._by_trip):
            labels, own = sorted(self._by_trip[number], key=lambda label: label[0]), trip == number
            latest = np.searchsorted([start for start, _ in labels], t[own], "right")
            mode[own] = np.array(["", *(said for _, said in labels)], object)[latest]
        return mode
