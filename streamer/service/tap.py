"""Hands the samples that came in to the sinks that want them, each under its own track."""

from collections.abc import Callable, Sequence

import numpy as np

from streamer.core.samples import Samples
from streamer.engine.engine import Engine, TrackStart
from streamer.sinks.sink import Sink

HOLD_S = 5.0


class Tap:
    def __init__(
        self, engine: Engine, sinks: Sequence[Sink], utc_offset: Callable[[int, int], float]
    ) -> None:
        self._engine, self._sinks, self._utc_offset = engine, sinks, utc_offset
        self._trips = engine.stream.clocks.state["track"]
        self._held: dict[int, tuple[float, list[Samples]]] = {}  # by row: since when, and what

    def take(
        self, rows: list[int], messages: list[Samples], starts: list[TrackStart], now: float
    ) -> None:
        """After the engine has had them. Samples that may yet prove to begin a track wait for its verdict."""
        if not (self._held or any(sink.wants_samples_of for sink in self._sinks)):
            return
        undecided = set(self._engine.stream.clocks.may_restart(np.array(rows)).tolist())
        began: dict[int, list[TrackStart]] = {}
        for start in starts:
            began.setdefault(start.row, []).append(start)
        for row, track, samples in zip(rows, self._trips[rows].tolist(), messages, strict=True):
            if row in undecided or row in began or row in self._held:
                self._held.setdefault(row, (now, []))[1].append(samples)
            else:
                self._pass_on(row, samples, track)
        for row in self._held.keys() & rows if self._held else ():
            if row in began or row not in undecided:
                self.release(row, began.get(row, ()))

    def release_overdue(self, now: float) -> None:
        for row in [row for row, (since, _) in self._held.items() if now - since > HOLD_S]:
            self.release(row)

    def release(self, row: int, starts: Sequence[TrackStart] = ()) -> None:
        if row not in self._held:
            return
        t, xyz = map(np.concatenate, zip(*self._held.pop(row)[1], strict=True))
        end, track, parts = len(t), int(self._trips[row]), []
        for start in reversed(starts):
            first = int(np.flatnonzero(t[:end] == start.t).max(initial=0))
            parts.append((first, end, start.track))
            end, track = first, start.track - 1
        for first, last, own in reversed([*parts, (0, end, track)]):
            if first < last:
                self._pass_on(row, Samples(t[first:last], xyz[first:last]), own)

    def _pass_on(self, row: int, samples: Samples, track: int) -> None:
        name = self._engine.devices.names[row]
        for sink in self._sinks:
            if name in sink.wants_samples_of:
                sink.samples(name, samples, track, self._utc_offset(row, track))
