"""The JSON that the page and other programs read."""

import heapq
import time
from collections import Counter
from typing import Any

import numpy as np

from streamer.core.samples import Samples
from streamer.engine.results import Status
from streamer.sinks.fleet import RIBBON_S, Closeup, Fleet, Traveller

TRACE_S, TRACE_POINTS = 10, 500
UNHEARD_S = 90  # longer than any hop, and than the service takes to say "stale" if it is alive


def summary(name: str, traveller: Traveller, status: Status | None = None) -> dict[str, Any]:
    latest, status = traveller.latest, status or traveller.status
    row = {
        "device": name,
        "state": _state(traveller, status),
        "reason": status.reason if status else "" if latest else "no samples have come yet",
    }
    if row["state"] == "stale" and not row["reason"]:
        row["reason"] = "no predictions are arriving: check that its worker is running"
    found: dict[str, Any] = row | {
        "mode": None,
        "label": traveller.label,
        "last_seen": traveller.heard,
    }
    if latest:
        found |= {
            key: latest[key]
            for key in ("mode", "confidence", "family", "family_confidence", "t", "utc")
        }
        ribbon = [
            (round(max(start - latest.t, -RIBBON_S), 1), mode) for start, mode in traveller.spans
        ]
        found |= {"seconds_in_mode": round(max(traveller.seconds_in_mode, 0), 1), "ribbon": ribbon}
    return found


def _state(traveller: Traveller, status: Status | None) -> str:
    state = status.state if status else "live" if traveller.latest else "warming up"
    return (
        "stale"
        if state == "live" and traveller.heard and time.time() - traveller.heard > UNHEARD_S
        else state
    )


def devices(fleet: Fleet, search: str, limit: int | None) -> tuple[list[dict[str, Any]], int]:
    """Some of the devices whose id, mode or state holds `search`, and how many there are of those."""
    travellers = fleet.travellers.copy()
    if search := search.strip().lower():
        travellers = {
            name: one
            for name, one in travellers.items()
            if search in name.lower() or search == _showing(one)
        }
    names = sorted(travellers) if limit is None else heapq.nsmallest(limit, travellers)
    return [summary(name, travellers[name]) for name in names], len(travellers)


def totals(fleet: Fleet) -> dict[str, int]:
    """Live devices by mode, and the others by state."""
    return Counter(map(_showing, list(fleet.travellers.values())))


def _showing(traveller: Traveller) -> str:
    state = _state(traveller, traveller.status)
    return traveller.latest.mode if state == "live" and traveller.latest else state


def detail(
    name: str, traveller: Traveller, status: Status | None, closeup: Closeup
) -> dict[str, Any]:
    predictions = list(closeup.predictions) or ([traveller.latest] if traveller.latest else [])
    restart = max(
        (i for i in range(1, len(predictions)) if predictions[i].t <= predictions[i - 1].t),
        default=0,
    )
    return summary(name, traveller, status) | {
        "status": status,
        "legs": traveller.legs,
        "predictions": predictions[restart:],
        "trace": _trace(list(closeup.trace)),
    }


def _trace(messages: list[Samples]) -> list[list[float]]:
    """Rows of seconds before the newest sample, x, y and z."""
    if not any(len(samples.t) for samples in messages):
        return []
    t, xyz = (np.concatenate(column) for column in zip(*messages, strict=True))
    ago = t - t[-1]
    first = np.flatnonzero(~((ago > -TRACE_S) & (ago <= 0))).max(initial=-1) + 1
    rows = np.column_stack([ago, xyz])[first:]
    return rows[:: len(rows) // TRACE_POINTS + 1].round(3).tolist()
