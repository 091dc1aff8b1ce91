"""Gives each device a row in the engine's arrays."""

from streamer.errors import StreamerError


class DeviceTable:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.names: list[str] = []
        self._rows: dict[str, int] = {}
        self._free: list[int] = []

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def __len__(self) -> int:
        return len(self._rows)

    def row(self, name: str) -> int:
        """The device's row, which a new device is given now."""
        row = self._rows.get(name)
        if row is None:
            if len(self._rows) >= self.capacity:
                raise StreamerError(
                    f"the limit of {self.capacity:,} devices is reached: raise it, or add a process"
                )
            if not self._free:
                self._free.append(len(self.names))
                self.names.append(name)
            row = self._rows[name] = self._free.pop()
            self.names[row] = name
        return row

    def release(self, row: int) -> None:
        del self._rows[self.names[row]]
        self._free.append(row)
