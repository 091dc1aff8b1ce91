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
UNHEARD_S = 90  # longer than any hop, and than the service takes to say "stale" if it is alive
_OF_PREDICTION = "mode", "confidence", "family", "family_confidence", "t", "utc"


def current(name: str, view: DeviceView, status: Status | None = None) -> dict[str, Any]:
    """The device's state and its latest mode. A given `status` is fresher than the view's."""
    state, reason = _shown_state(view, status or view.status)
    found = {
        "device": name,
        "state": state,
        "reason": reason,
        "mode": None,
        "label": status.accuracy.label if status and status.accuracy else view.label,
        "last_seen": view.heard,
    }
    if latest := view.latest:
        found |= {key: latest[key] for key in _OF_PREDICTION}
        found["seconds_in_mode"] = round(max(view.seconds_in_mode, 0), 1)
    return found


def summary(name: str, view: DeviceView, status: Status | None = None) -> dict[str, Any]:
    """With a ribbon: for each recent mode, how many seconds ago it began."""
    found = current(name, view, status)
    if latest := view.latest:
        found["ribbon"] = [
            (round(max(span.start - latest.t, -RIBBON_S), 1), span.mode) for span in view.spans
        ]
    return found


def mode_or_state(view: DeviceView) -> str:
    state, _ = _shown_state(view, view.status)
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
        "trace": _trace(list(chart.samples)),
    }


def _shown_state(view: DeviceView, status: Status | None) -> tuple[State, str]:
    """The service's own word, unless the service has said nothing or seems to be gone."""
    if status and status.state is not State.LIVE:
        return status.state, status.reason
    if view.heard and time.time() - view.heard > UNHEARD_S:
        return State.STALE, "no predictions are arriving: check that its worker is running"
    if status or view.latest:
        return State.LIVE, ""
    return State.WARMING_UP, "no samples have come yet"


def _since_restart(predictions: list[Prediction]) -> list[Prediction]:
    for place in reversed(range(1, len(predictions))):
        if predictions[place].t <= predictions[place - 1].t:
            return predictions[place:]
    return predictions


def _trace(parts: list[Samples]) -> list[list[float]]:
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
