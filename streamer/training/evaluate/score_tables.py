"""Lays scores out as tables of text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamer.training.evaluate.scores import ModelScores, Scores


class ScoreTable(NamedTuple):
    """A titled table whose cells are ready to print."""

    title: str
    header: list[str]
    rows: list[list[str]]


class _Column(NamedTuple):
    title: str
    path: str  # fields and list indices from `Scores` down, joined by dots
    format: str

    def value(self, scores: Scores) -> float | None:
        found: Any = scores
        for step in self.path.split("."):
            found = found[int(step)] if step.isdigit() else getattr(found, step)
            if found is None:
                break
        return found

    def cell(self, result: ModelScores) -> str:
        """The mean over the splits, and their standard deviation."""
        values = [value for value in map(self.value, result.scores) if value is not None]
        if not values:
            return ""
        text = f"{np.mean(values):{self.format}}"
        if len(values) > 1:
            text += f" ± {np.std(values, ddof=1):{self.format}}"
        return text


_WINDOW_COLUMNS = [
    _Column("Window macro F1", "windows.macro_f1", ".3f"),
    _Column("Window accuracy", "windows.accuracy", ".3f"),
]
_STRESS_COLUMNS = [
    _Column("Calibration error", "calibration", ".3f"),
    _Column("Of the family", "family_calibration", ".3f"),
    _Column("Rest from the start as vehicle", "rest_from_the_start_as_vehicle", ".1%"),
    _Column("In a hand", "rest_in_a_hand_as_vehicle", ".1%"),
    _Column("90 s stops kept", "stops_kept", ".1%"),
    _Column("Parked: still in 5 min", "parked_still", ".1%"),
    _Column("Macro F1 lost at 50 Hz", "lost_at_half_rate", ".3f"),
]


def _trip_columns(field: str) -> list[_Column]:
    return [
        _Column("Macro F1", f"{field}.modes.macro_f1", ".3f"),
        _Column("Vehicle F1", f"{field}.vehicle_f1", ".3f"),
        _Column("Family F1", f"{field}.family_f1", ".3f"),
        _Column("Extra switches/h", f"{field}.extra_switches", ".1f"),
        _Column("Delay (s)", f"{field}.delay", ".1f"),
        _Column("Rest as vehicle", f"{field}.rest_as_vehicle", ".1%"),
    ]


def _mode_columns(mode: int) -> list[_Column]:
    return [
        _Column("Window precision", f"windows.precision.{mode}", ".2f"),
        _Column("Window recall", f"windows.recall.{mode}", ".2f"),
        _Column("Window F1", f"windows.f1.{mode}", ".2f"),
        _Column("Trip precision", f"trips.modes.precision.{mode}", ".2f"),
        _Column("Trip recall", f"trips.modes.recall.{mode}", ".2f"),
        _Column("Trip F1", f"trips.modes.f1.{mode}", ".2f"),
    ]


def score_tables(
    results: Sequence[ModelScores],
    modes: Sequence[str],
    thorough: bool,
) -> list[ScoreTable]:
    first_columns = _WINDOW_COLUMNS + _trip_columns("trips")
    tables = [
        _by_model("Unsmoothed windows, and then five-leg trips, live", results, first_columns)
    ]
    if thorough:
        tables += [
            _by_model("Five-leg trips, as legs", results, _trip_columns("legs")),
            _by_model("Rough trips, live", results, _trip_columns("rough")),
            _by_model("Rough trips, as legs", results, _trip_columns("rough_legs")),
            _by_model("Confidence, rest, stops and rate", results, _STRESS_COLUMNS),
        ]
    tables.append(_by_mode(results, modes))
    return [table for table in tables if table.rows]


def _by_model(title: str, results: Sequence[ModelScores], columns: list[_Column]) -> ScoreTable:
    """Empty columns and empty rows are left out."""
    filled = [column for column in columns if any(map(column.cell, results))]
    rows = []
    for result in results:
        cells = [column.cell(result) for column in filled]
        if any(cells):
            rows.append([result.features, result.classifier, *cells])
    titles = [column.title for column in filled]
    return ScoreTable(title, ["Features", "Classifier", *titles], rows)


def _by_mode(results: Sequence[ModelScores], modes: Sequence[str]) -> ScoreTable:
    rows = []
    for result in results:
        for number, mode in enumerate(modes):
            cells = [column.cell(result) for column in _mode_columns(number)]
            rows.append([result.features, result.classifier, mode, *cells])
    titles = [column.title for column in _mode_columns(0)]
    return ScoreTable("Each mode", ["Features", "Classifier", "Mode", *titles], rows)
