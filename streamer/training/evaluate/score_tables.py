"""Lays scores out as tables of text."""

from collections import defaultdict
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
_CONFIDENCE_COLUMNS = [
    _Column("Calibration error", "calibration", ".3f"),
    _Column("Of the family", "family_calibration", ".3f"),
    _Column("Too sure by, at 0.5-0.8", "overconfidence.0", ".3f"),
    _Column("At 0.8-0.95", "overconfidence.1", ".3f"),
    _Column("Above", "overconfidence.2", ".3f"),
]
_REST_COLUMNS = [
    _Column("Long rest as a ride", "rest_as_ride", ".1%"),
    _Column("In a hand", "rest_in_a_hand_as_ride", ".1%"),
    _Column("Ride legs in 10 h of it", "ride_legs_in_ten_hours", ".1f"),
    _Column("90 s stops kept", "stops_kept", ".1%"),
    _Column("Parked: still in 5 min", "parked_still", ".1%"),
]
_INTERVAL_COLUMNS = [
    _Column("From", "macro_f1_interval.0", ".2f"),
    _Column("To", "macro_f1_interval.1", ".2f"),
]
WORST_GROUPS = 5


def _trip_columns(field: str) -> list[_Column]:
    return [
        _Column("Macro F1", f"{field}.modes.macro_f1", ".3f"),
        _Column("Vehicle F1", f"{field}.vehicle_f1", ".3f"),
        _Column("Family F1", f"{field}.family_f1", ".3f"),
        _Column("Extra switches/h", f"{field}.extra_switches", ".1f"),
        _Column("Delay (s)", f"{field}.delay", ".1f"),
        _Column("Rest as a ride", f"{field}.rest_as_ride", ".1%"),
        _Column("Car as bus", f"{field}.car_as_bus", ".1%"),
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
            _by_model("Five-leg trips at 16 Hz, live", results, _trip_columns("slow")),
            _by_model("Confidence", results, _CONFIDENCE_COLUMNS),
            _by_model("Rest and stops", results, _REST_COLUMNS),
            _by_model("Macro F1 in nine of ten draws of the groups", results, _INTERVAL_COLUMNS),
            _worst_groups(results),
        ]
    tables.append(_by_mode(results, modes))
    return [table for table in tables if table.rows]


def before_and_after(
    before: Scores, after: Scores, modes: Sequence[str], level: str
) -> list[ScoreTable]:
    title = f"On the {level}s left out"
    rows = []
    old = before.best_measure
    new = after.best_measure
    for number, mode in _recorded(after, modes):
        numbers = old.recall[number], new.recall[number], old.f1[number], new.f1[number]
        rows.append([mode, *(f"{one:.2f}" for one in numbers)])
    overall = old.accuracy, new.accuracy, old.macro_f1, new.macro_f1
    rows.append(["(accuracy; macro F1)", *(f"{one:.3f}" for one in overall)])
    header = ["Mode", "Recall before", "Recall after", "F1 before", "F1 after"]
    return [ScoreTable(title, header, rows)]


def _recorded(scores: Scores, modes: Sequence[str]) -> list[tuple[int, str]]:
    """A model may know modes that the corpus lacks."""
    confusion = scores.windows.confusion
    return [(number, mode) for number, mode in enumerate(modes) if any(confusion[number])]


def _worst_groups(results: Sequence[ModelScores]) -> ScoreTable:
    rows = []
    for result in results:
        by_group = defaultdict(list)
        for scores in result.scores:
            for name, accuracy in (scores.accuracy_by_group or {}).items():
                by_group[name].append(accuracy)
        ranked = sorted((float(np.mean(each)), name) for name, each in by_group.items())
        for accuracy, name in ranked[:WORST_GROUPS]:
            rows.append([result.features, result.classifier, name, f"{accuracy:.0%}"])
    header = ["Features", "Classifier", "Group", "Seconds right"]
    return ScoreTable("The worst groups, on five-leg trips", header, rows)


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
        for number, mode in _recorded(result.scores[0], modes):
            cells = [column.cell(result) for column in _mode_columns(number)]
            rows.append([result.features, result.classifier, mode, *cells])
    titles = [column.title for column in _mode_columns(0)]
    return ScoreTable("Each mode", ["Features", "Classifier", "Mode", *titles], rows)
