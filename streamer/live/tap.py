"""Hands the samples that came in to the outlets that want them, each under its own trip."""

from collections.abc import Callable, Sequence

import numpy as np

from streamer.core.samples import Samples
from streamer.engine.engine import Engine, TripStart
from streamer.live.outlet import Outlet

HOLD_S = 5.0


class Tap:
    def __init__(self, engine: Engine, outlets: Sequence[Outlet], utc_offset: Callable[[int, int], float]) -> None:
        self._engine, self._outlets, self._utc_offset = engine, outlets, utc_offset
        self._trips = engine.stream.clocks.state["trip"]
        self._held: dict[int, tuple[float, list[Samples]]] = {}  # by row: since when, and what

    def take(self, rows: list[int], messages: list[Samples], starts: list[TripStart], now: float) -> None:
        """After the engine has had them. Samples that may yet prove to begin a trip wait for its verdict."""
        if not (self._held or any(outlet.tapped for outlet in self._outlets)):
            return
        undecided = set(self._engine.stream.clocks.may_restart(np.array(rows)).tolist())
        began: dict[int, list[TripStart]] = {}
        for start in starts:
            began.setdefault(start.row, []).append(start)
        for row, trip, samples in zip(rows, self._trips[rows].tolist(), messages, strict=True):
            if row in undecided or row in began or row in self._held:
                self._held.setdefault(row, (now, []))[1].append(samples)
            else:
                self._pass_on(row, samples, trip)
        for row in self._held.keys() & rows if self._held else ():
            if row in began or row not in undecided:
                self.release(row, began.get(row, ()))

    def release_overdue(self, now: float) -> None:
        for row in [row for row, (since, _) in self._held.items() if now - since > HOLD_S]:
            self.release(row)

    def release(self, row: int, starts: Sequence[TripStart] = ()) -> None:
        if row not in self._held:
            return
        t, xyz = map(np.concatenate, zip(*self._held.pop(row)[1], strict=True))
        end, trip, parts = len(t), int(self._trips[row]), []
        for start in reversed(starts):
            first = int(np.flatnonzero(t[:end] == start.t).max(initial=0))
            parts.append((first, end, start.trip))
            end, trip = first, start.trip - 1
        for first, last, own in reversed([*parts, (0, end, trip)]):
            if first < last:
                self._pass_on(row, Samples(t[first:last], xyz[first:last]), own)

    def _pass_on(self, row: int, samples: Samples, trip: int) -> None:
        name = self._engine.devices.names[row]
        for outlet in self._outlets:
            if name in outlet.tapped:
                outlet.samples(name, samples, trip, self._utc_offset(row, trip))
