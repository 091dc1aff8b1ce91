"""The JSON that the page and other programs read."""

import time
from typing import Any

import numpy as np

from streamer.core.samples import Samples
from streamer.engine.results import Prediction, State, Status
from streamer.output.palette import colour
from streamer.sinks.fleet import RIBBON_S, ChartData, DeviceView

TRACE_S = 10
TRACE_POINTS = 500
_OF_PREDICTION = "mode", "confidence", "family", "family_confidence", "t", "utc"


def current(name: str, view: DeviceView, status: Status | None = None) -> dict[str, Any]:
    """The device's state and its latest mode. A given `status` is fresher than the view's."""
    state, reason = view.shown_state(status)
    found = {
        "device": name,
        "state": state,
        "reason": reason,
        "outage": bool(view.outage),
        "mode": None,
        "label": status.accuracy.label if status and status.accuracy else view.label,
        "last_seen": view.heard,
    }
    if until := _label_end(status, view.status):
        found["label_until_utc"] = until
    if latest := view.latest:
        found |= {key: latest[key] for key in _OF_PREDICTION}
        found["seconds_in_mode"] = round(max(view.seconds_in_mode, 0), 1)
    return found


def _label_end(*statuses: Status | None) -> float | None:
    """By the first of them that tells of labels."""
    for status in statuses:
        if status and status.accuracy:
            return status.accuracy.label_until_utc
    return None


def summary(name: str, view: DeviceView, status: Status | None = None) -> dict[str, Any]:
    """With a ribbon: for each recent mode, how many seconds ago it began."""
    found = current(name, view, status)
    if latest := view.latest:
        found["ribbon"] = [
            (round(max(span.start - latest.t, -RIBBON_S), 1), span.mode) for span in view.spans
        ]
    return found


def mode_or_state(view: DeviceView) -> str:
    state, _ = view.shown_state()
    return view.latest.mode if state is State.LIVE and view.latest else state.value


def modes(families: dict[str, str]) -> list[dict[str, str]]:
    return [
        {"name": mode, "family": family, "colour": colour(mode)}
        for mode, family in families.items()
    ]


def detail(name: str, view: DeviceView, status: Status | None, chart: ChartData) -> dict[str, Any]:
    predictions = list(chart.predictions)
    if not predictions and view.latest:
        predictions = [view.latest]
    return summary(name, view, status) | {
        "now": time.time(),
        "status": status,
        "predictions": _since_restart(predictions),
        "trace": trace(list(chart.samples)),
    }


def _since_restart(predictions: list[Prediction]) -> list[Prediction]:
    for place in reversed(range(1, len(predictions))):
        if predictions[place].t <= predictions[place - 1].t:
            return predictions[place:]
    return predictions


def trace(parts: list[Samples]) -> list[list[float]]:
    """Rows of seconds before the newest sample, x, y and z."""
    if not any(len(samples.t) for samples in parts):
        return []
    t = np.concatenate([samples.t for samples in parts])
    xyz = np.concatenate([samples.xyz for samples in parts])
    ago = t - t[-1]
    is_recent = (ago > -TRACE_S) & (ago <= 0)
    first = np.flatnonzero(~is_recent).max(initial=-1) + 1
    rows = np.column_stack([ago, xyz])[first:]
    step = len(rows) // TRACE_POINTS + 1
    return rows[::step].round(3).tolist()
