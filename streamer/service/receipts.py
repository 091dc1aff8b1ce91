"""Tells a sender who waits what became of its samples."""

from collections.abc import Callable, Container
from typing import NamedTuple

from streamer.engine.engine import Engine
from streamer.service.device import Device
from streamer.service.rejection import Rejection


class Receipt(NamedTuple):
    """Numbers of samples. Those that were pending count in the receipt that settles them."""

    used: int
    dropped: int
    pending: int


OnReceipt = Callable[[Receipt | Rejection], object]


class _Open(NamedTuple):
    senders: list[OnReceipt]
    used_before: int
    dropped_before: int


class Receipts:
    """The receipts that are owed. Of two for one device at once, the first has the counts."""

    def __init__(self, engine: Engine, pending: Callable[[Device], int]) -> None:
        self._engine = engine
        self._pending = pending
        self._open: dict[Device, _Open] = {}

    def open(self, device: Device, on_receipt: OnReceipt) -> None:
        if device not in self._open:
            self._open[device] = _Open([], *self._engine.counts(device.row))
        self._open[device].senders.append(on_receipt)

    def refuse_last(self, device: Device, rejection: Rejection) -> None:
        if (owed := self._open.get(device)) and owed.senders:
            owed.senders.pop()(rejection)

    def send_all(self, unserved: Container[Device]) -> None:
        for device in list(self._open):
            if device not in unserved:
                self.send(device)

    def send(self, device: Device) -> None:
        owed = self._open.pop(device, None)
        if owed is None:
            return
        used, dropped = self._engine.counts(device.row)
        pending = self._pending(device)
        receipt = Receipt(used - owed.used_before, dropped - owed.dropped_before, pending)
        for on_receipt in owed.senders:
            on_receipt(receipt)
            receipt = Receipt(0, 0, pending)
