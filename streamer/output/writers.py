"""Writes results as JSON Lines or CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import msgspec

from streamer.engine.results import Leg, Prediction, Result
from streamer.formats.wallclock import WallClock
from streamer.output.text import cell

_LEG_COLUMNS = (
    "device",
    "mode",
    "start",
    "end",
    "seconds",
    "start_time",
    "end_time",
    "confidence",
    "coverage",
)
_PREDICTION_COLUMNS = ("device", "t", "mode", "confidence", "family", "family_confidence", "raw")
_encode_lines = msgspec.json.Encoder().encode_lines


class JsonLines:
    """A writer of results as JSON, one a line."""

    def __init__(self, out: IO[str]) -> None:
        self._out = out

    def write(self, results: Iterable[Result]) -> None:
        self._out.write(_encode_lines(results).decode())


class _Csv:
    """A CSV writer whose header waits for the first row, so a failure prints nothing."""

    def __init__(self, out: IO[str], header: Sequence[str]) -> None:
        self._writer = csv.writer(out, lineterminator="\n")
        self._header = header
        self._header_written = False

    def _write(self, rows: list[list[object]], header_anyway: bool = False) -> None:
        if not self._header_written and (rows or header_anyway):
            self._writer.writerow(map(cell, self._header))
            self._header_written = True
        self._writer.writerows(rows)


class LegCsv(_Csv):
    """A writer of a trip diary, with a row for each leg."""

    def __init__(self, out: IO[str]) -> None:
        super().__init__(out, _LEG_COLUMNS)

    def write(
        self,
        legs: Iterable[Leg],
        clock: WallClock | None = None,
        header_anyway: bool = False,
    ) -> None:
        """Without a `clock`, times of day come from a leg's own UTC, if it has one."""
        self._write([_leg_row(leg, clock) for leg in legs], header_anyway)


def _leg_row(leg: Leg, clock: WallClock | None) -> list[object]:
    if clock is None and leg.start_utc is not None:
        clock = WallClock((leg.start_utc - leg.start,), zone_s=0)
    return [
        cell(leg.device),
        cell(leg.mode),
        leg.start,
        leg.end,
        round(leg.end - leg.start, 2),
        clock.text(leg.start) if clock else "",
        clock.text(leg.end) if clock else "",
        leg.confidence,
        leg.coverage,
    ]


class PredictionCsv(_Csv):
    """A writer of predictions, with a column for each mode's probability."""

    def __init__(self, out: IO[str], modes: Sequence[str]) -> None:
        probabilities = [f"p_{mode}" for mode in modes]
        super().__init__(out, [*_PREDICTION_COLUMNS, *probabilities, "utc"])

    def write(self, predictions: Iterable[Prediction]) -> None:
        self._write([_prediction_row(prediction) for prediction in predictions])


def _prediction_row(prediction: Prediction) -> list[object]:
    return [
        cell(prediction.device),
        prediction.t,
        cell(prediction.mode),
        prediction.confidence,
        cell(prediction.family),
        prediction.family_confidence,
        cell(prediction.raw),
        *prediction.probabilities.values(),
        prediction.utc,
    ]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        for row in (header, *rows):
            writer.writerow([cell(value) if isinstance(value, str) else value for value in row])
