"""The devices that the service knows, and when each was last heard."""

from collections.abc import Callable, Iterator

import numpy as np

from streamer.core.samples import Array
from streamer.engine.engine import Engine
from streamer.formats.hints import Hints
from streamer.service.device import Device

STALE_S = 10.0


class Registry:
    """The devices in memory, by name and by row."""

    def __init__(self, engine: Engine, hints: Hints, check_name: Callable[[str], str]) -> None:
        self._engine = engine
        self._hints = hints
        self._check_name = check_name
        self._by_name: dict[str, Device] = {}
        self._by_row: dict[int, Device] = {}
        self._heard_at = np.zeros(engine.capacity)  # NaN in a free row
        self._rows_used = 0
        self.get = self._by_name.get

    def __len__(self) -> int:
        return len(self._by_name)

    def __iter__(self) -> Iterator[Device]:
        return iter(self._by_name.values())

    def at(self, row: int) -> Device:
        return self._by_row[row]

    def add(self, name: str, now: float) -> Device:
        """Raises StreamerError for a bad id, and DeviceLimitError if there is no room."""
        row = self._engine.row(self._check_name(name))
        device = Device(name, row, self._hints)
        self._by_name[name] = device
        self._by_row[row] = device
        self._heard_at[row] = now
        self._rows_used = max(self._rows_used, row + 1)
        return device

    def remove(self, device: Device) -> None:
        self._engine.forget(device.row)
        self._heard_at[device.row] = np.nan
        del self._by_name[device.name]
        del self._by_row[device.row]

    def mark_heard(self, rows: Array | int, now: float) -> None:
        self._heard_at[rows] = now

    def is_silent(self, device: Device, now: float) -> bool:
        return now - float(self._heard_at[device.row]) >= STALE_S

    def fell_silent(self, seconds: float, before: float, now: float) -> list[Device]:
        """Those whose silence has reached `seconds` since `before`."""
        heard_at = self._heard_at[: self._rows_used]
        reached = (before - seconds < heard_at) & (heard_at <= now - seconds)
        return [self._by_row[row] for row in np.flatnonzero(reached).tolist()]

    def every(self, step: int, first: int) -> list[Device]:
        """The devices in every `step`th row."""
        rows = range(first, self._rows_used, step)
        return [self._by_row[row] for row in rows if row in self._by_row]
