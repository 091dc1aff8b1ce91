"""The devices that the service knows, and when each was last heard."""

from collections.abc import Callable, Iterator

import numpy as np

from streamer.core.cadence import CADENCE, hear
from streamer.core.samples import Array, Batch
from streamer.engine.engine import Engine
from streamer.formats.hints import Hints
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.units.timebase import LastHeard
from streamer.service.device import Device

STALE_S = 10.0
FORGET_S = 600.0


class Registry:
    """The devices in memory, by name and by row.

    A device's silence counts from when its next batch is due, so a rare sender is not stale.
    """

    def __init__(
        self,
        engine: Engine,
        hints: Hints,
        check_name: Callable[[str], str],
        utc_of: Callable[[float], float],
    ) -> None:
        """`utc_of` turns a time on the service's steady clock into UTC."""
        self.utc_of = utc_of
        self._engine = engine
        self._hints = hints
        self._check_name = check_name
        self._by_name: dict[str, Device] = {}
        self._by_row: dict[int, Device] = {}
        self._cadences = np.zeros(engine.capacity, CADENCE)
        self._due = self._cadences["due"]  # NaN in a free row
        self._rows_used = 0
        self.get = self._by_name.get
        self.named = self._by_name.__getitem__
        self.at = self._by_row.__getitem__
        nobody = np.empty(0, np.int64)
        # So that no live message waits for the kernel.
        self.note_batch(Batch(nobody, nobody, np.empty(0), np.empty((0, 3))), np.empty(0), 0.0)

    def __len__(self) -> int:
        return len(self._by_name)

    def __iter__(self) -> Iterator[Device]:
        return iter(self._by_name.values())

    def rows(self) -> Array:
        return np.flatnonzero(~np.isnan(self._due[: self._rows_used]))

    def add(self, name: str, now: float) -> Device:
        """Raises StreamerError for a bad id, and DeviceLimitError if there is no room."""
        row = self._engine.row(self._check_name(name))
        device = Device(name, row, DeviceDecoder(self._hints))
        self._by_name[name] = device
        self._by_row[row] = device
        self._cadences[row] = (now, now, 0.0, now, np.nan, now)
        self._rows_used = max(self._rows_used, row + 1)
        return device

    def remove(self, device: Device) -> None:
        self._engine.forget(device.row)
        self._due[device.row] = np.nan
        del self._by_name[device.name]
        del self._by_row[device.row]

    def note_batch(self, batch: Batch, lasts: Array, now: float) -> None:
        """`lasts` has, for each message, where its device's clock now stands."""
        hear(self._cadences, batch.rows, batch.sizes, batch.t, lasts, now)

    def mark_heard(self, row: int, now: float) -> None:
        self._due[row] = max(self._due.item(row), now)

    def mark_silent(self, device: Device, heard_utc: float, seconds: float, now: float) -> None:
        """It has come from the history, and is to count as silent for this long."""
        heard = now - (self.utc_of(now) - heard_utc)
        last = self._engine.last(device.row)
        if not device.has_ended:
            device.decoder.last_heard = LastHeard(last, heard)
        self._cadences[device.row] = (heard, now - seconds, 0.0, heard, last, heard)

    def heard_utc(self, rows: Array) -> Array:
        return (self._cadences["arrived"][rows] + self.utc_of(0.0)).round(3)

    def since_advance(self, device: Device, now: float) -> float:
        """The seconds since its clock last moved."""
        return now - self._cadences["advanced"].item(device.row)

    def is_silent(self, device: Device, now: float) -> bool:
        return now - self._due.item(device.row) >= STALE_S

    def fell_silent(self, seconds: float, before: float, now: float) -> list[Device]:
        """Those whose silence has reached `seconds` since `before`."""
        due = self._due[: self._rows_used]
        reached = (before - seconds < due) & (due <= now - seconds)
        return [self._by_row[row] for row in np.flatnonzero(reached).tolist()]

    def every(self, step: int, first: int) -> list[Device]:
        """The devices in every `step`th row."""
        rows = range(first, self._rows_used, step)
        return [self._by_row[row] for row in rows if row in self._by_row]
