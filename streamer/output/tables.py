"""Writes results as JSON Lines or CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import msgspec

from streamer.engine.results import Leg, Prediction, Result
from streamer.formats.wallclock import WallClock
from streamer.output.text import cell

_encode_lines = msgspec.json.Encoder().encode_lines


class JsonLines:
    def __init__(self, out: IO[str]) -> None:
        self._out = out

    def write(self, results: Iterable[Result]) -> None:
        self._out.write(_encode_lines(results).decode())


class _Csv:
    """The header waits for the first row, so that a failure prints nothing."""

    def __init__(self, out: IO[str], header: Sequence[str]) -> None:
        self._writer, self._header = csv.writer(out, lineterminator="\n"), [[*map(cell, header)]]

    def _write(self, rows: list[list[object]], header_anyway: bool = False) -> None:
        if rows or header_anyway:
            self._writer.writerows([*self._header, *rows])
            self._header = []


class LegCsv(_Csv):
    """A trip diary."""

    def __init__(self, out: IO[str]) -> None:
        fields = (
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
        super().__init__(out, fields)

    def write(
        self, legs: Iterable[Leg], clock: WallClock | None = None, header_anyway: bool = False
    ) -> None:
        rows: list[list[object]] = []
        for leg in legs:
            own = clock or (
                None if leg.start_utc is None else WallClock((leg.start_utc - leg.start,), zone_s=0)
            )
            times = (own.text(leg.start), own.text(leg.end)) if own else ("", "")
            span = leg.start, leg.end, round(leg.end - leg.start, 2)
            rows.append(
                [cell(leg.device), cell(leg.mode), *span, *times, leg.confidence, leg.coverage]
            )
        self._write(rows, header_anyway)


class PredictionCsv(_Csv):
    def __init__(self, out: IO[str], modes: Sequence[str]) -> None:
        fields = "device", "t", "mode", "confidence", "family", "family_confidence", "raw"
        super().__init__(out, [*fields, *(f"p_{mode}" for mode in modes), "utc"])

    def write(self, predictions: Iterable[Prediction]) -> None:
        self._write(
            [
                [
                    *(cell(p.device), p.t, cell(p.mode), p.confidence),
                    *(
                        cell(p.family),
                        p.family_confidence,
                        cell(p.raw),
                        *p.probabilities.values(),
                        p.utc,
                    ),
                ]
                for p in predictions
            ]
        )


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows(
            [cell(value) if isinstance(value, str) else value for value in row]
            for row in (header, *rows)
        )
