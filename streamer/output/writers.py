"""Writes results as JSON Lines or CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import msgspec

from streamer.engine.results import Prediction, Result
from streamer.output.text import cell

_PREDICTION_COLUMNS = ("device", "t", "mode", "confidence", "family", "family_confidence", "raw")
_encode_lines = msgspec.json.Encoder().encode_lines


class JsonLines:
    """A writer of results as JSON, one a line."""

    def __init__(self, out: IO[str]) -> None:
        self._out = out

    def write(self, results: Iterable[Result]) -> None:
        self._out.write(_encode_lines(results).decode())


class PredictionCsv:
    """A writer of predictions, with a column for each mode's probability.

    Its header waits for the first row, so a failure prints nothing.
    """

    def __init__(self, out: IO[str], modes: Sequence[str]) -> None:
        self._writer = csv.writer(out, lineterminator="\n")
        self._header = [*_PREDICTION_COLUMNS, *(f"p_{mode}" for mode in modes), "utc"]
        self._header_written = False

    def write(self, predictions: Sequence[Prediction]) -> None:
        if predictions and not self._header_written:
            self._writer.writerow(map(cell, self._header))
            self._header_written = True
        self._writer.writerows(map(_prediction_row, predictions))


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
