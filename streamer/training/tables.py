"""Evaluation results as tables and as a picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.output.figures import new_figure, style
from streamer.training.evaluation import Scores
from streamer.training.scores import ModeScores


class Result(NamedTuple):
    features: str
    classifier: str
    scores: list[Scores]  # one for each grouping


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


Getter = Callable[[Scores], float | None]


def _field(path: str) -> Getter:
    def get(scores: Scores) -> float | None:
        found: object = scores
        for name in path.split("."):
            found = found and (
                found[int(name)] if isinstance(found, list) else getattr(found, name)
            )
        return found if isinstance(found, float) else None

    return get


def _trip_columns(kind: str) -> dict[str, tuple[str, str]]:
    return {
        "Macro F1": (f"{kind}.modes.macro_f1", ".3f"),
        "Vehicle F1": (f"{kind}.vehicle_f1", ".3f"),
        "Family F1": (f"{kind}.family_f1", ".3f"),
        "Extra switches/h": (f"{kind}.extra_switches", ".1f"),
        "Delay (s)": (f"{kind}.delay", ".1f"),
        "Rest as vehicle": (f"{kind}.rest_as_vehicle", ".1%"),
    }


_STRESS = {
    "Calibration error": ("calibration", ".3f"),
    "Of the family": ("family_calibration", ".3f"),
    "Rest from the start as vehicle": ("rest_from_the_start_as_vehicle", ".1%"),
    "In a hand": ("rest_in_a_hand_as_vehicle", ".1%"),
    "90 s stops kept": ("stops_kept", ".1%"),
    "Parked: still in 5 min": ("parked_still", ".1%"),
    "Macro F1 lost at 50 Hz": ("lost_at_half_rate", ".3f"),
}


def _cell(result: Result, path: str, form: str) -> str:
    """The mean over the groupings, and their standard deviation."""
    values = [value for value in map(_field(path), result.scores) if value is not None]
    spread = f" ± {np.std(values, ddof=1):{form}}" if len(values) > 1 else ""
    return f"{np.mean(values):{form}}{spread}" if values else ""


def _table(title: str, results: Sequence[Result], columns: dict[str, tuple[str, str]]) -> Table:
    filled = {
        name: cells
        for name, column in columns.items()
        if any(cells := [_cell(one, *column) for one in results])
    }
    rows = [
        [one.features, one.classifier, *cells]
        for one, *cells in zip(results, *filled.values(), strict=True)
    ]
    return Table(title, ["Features", "Classifier", *filled], [row for row in rows if any(row[2:])])


def score_tables(results: Sequence[Result], modes: Sequence[str], thorough: bool) -> list[Table]:
    windows = {
        "Window macro F1": ("windows.macro_f1", ".3f"),
        "Window accuracy": ("windows.accuracy", ".3f"),
    }
    tables = [
        _table(
            "Unsmoothed windows, and then five-leg trips, live",
            results,
            windows | _trip_columns("trips"),
        )
    ]
    if thorough:
        tables += [
            _table("Five-leg trips, as legs", results, _trip_columns("legs")),
            _table("Rough trips, live", results, _trip_columns("rough")),
            _table("Rough trips, as legs", results, _trip_columns("rough_legs")),
            _table("Confidence, rest, stops and rate", results, _STRESS),
        ]
    header = ["Features", "Classifier", "Mode", "Window precision", "Window recall", "Window F1"]
    rows = [
        [one.features, one.classifier, mode]
        + [
            _cell(one, f"{of}.{score}.{number}", ".2f")
            for of in ("windows", "trips.modes")
            for score in ("precision", "recall", "f1")
        ]
        for one in results
        for number, mode in enumerate(modes)
    ]
    tables.append(Table("Each mode", [*header, "Trip precision", "Trip recall", "Trip F1"], rows))
    return [table for table in tables if table.rows]


def plot_confusions(path: Path, results: Sequence[Result], modes: Sequence[str]) -> None:
    """For each model, the share of each true mode's windows, and of its seconds in trips, that each answer got."""
    panels: list[tuple[str, list[ModeScores]]] = []
    for one in results:
        panels.append(
            (
                f"{one.features}, {one.classifier}: windows",
                [scores.windows for scores in one.scores],
            )
        )
        if len(results) <= 3 and (
            trips := [scores.trips.modes for scores in one.scores if scores.trips]
        ):
            panels.append((f"{one.features}, {one.classifier}: trips", trips))
    across, size = (2 if len(results) <= 3 else 3), 1.5 + 0.4 * len(modes)
    down = -(-len(panels) // across)
    with style():
        figure = new_figure(across * size, down * size)
        for place, (title, scores) in enumerate(panels, 1):
            counts = np.sum([one.confusion for one in scores], axis=0)
            shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[:, :-1]
            axes = figure.add_subplot(
                down, across, place, title=title, xlabel="Predicted", ylabel="True"
            )
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            axes.set_xticks(range(len(modes)), modes)
            axes.set_yticks(range(len(modes)), modes)
            for (row, column), share in np.ndenumerate(shares):
                if share >= 0.005:
                    axes.text(
                        column,
                        row,
                        f"{share:.0%}",
                        ha="center",
                        va="center",
                        color="w" if share > 0.55 else "k",
                    )
        figure.savefig(path)
