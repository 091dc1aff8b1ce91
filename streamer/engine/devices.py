"""Gives each device a row in the engine's arrays."""

from streamer.errors import StreamerError


class DeviceLimitError(StreamerError):
    """The error for a new device when every row is taken."""


class DeviceTable:
    """The row of each device, and the device of each row. Released rows are used again."""

    def __init__(self, capacity: int) -> None:
        self.names: list[str] = []
        self.rows: dict[str, int] = {}
        self._capacity = capacity
        self._free: list[int] = []

    def add(self, name: str) -> int:
        if len(self.rows) >= self._capacity:
            raise DeviceLimitError(
                f"the limit of {self._capacity:,} devices is reached: raise it, or add a process"
            )
        if self._free:
            row = self._free.pop()
            self.names[row] = name
        else:
            row = len(self.names)
            self.names.append(name)
        self.rows[name] = row
        return row

    def release(self, row: int) -> None:
        del self.rows[self.names[row]]
        self._free.append(row)
