"""Notices withdrawals, whether or not a message tells of them."""

import math
import sqlite3
from collections.abc import Iterable

from streamer.storage.history.reader import History
from streamer.storage.withdrawals import NOBODY, Withdrawal, Withdrawals

LOOK_S = 0.25


def stored_devices(history: History) -> list[str]:
    """A fault of the file is for its writer to report, and must not hold up a withdrawal."""
    try:
        return history.devices()
    except sqlite3.Error:
        return []


class WithdrawalWatch:
    """A look at the withdrawals now and then, so that known devices need no check a message."""

    def __init__(self, withdrawals: Withdrawals | None) -> None:
        self._withdrawals = withdrawals
        self._seen = NOBODY
        self._looked_at = -math.inf

    def refuses(self, device: str) -> bool:
        """For a device that is not known yet. It goes by the file as it is now."""
        return bool(self._withdrawals and self._withdrawals.current.of(device))

    def has_news(self, now: float) -> bool:
        """Whether the withdrawals have changed since this last said so."""
        if not self._withdrawals or now - self._looked_at < LOOK_S:
            return False
        self._looked_at = now
        before = self._seen
        self._seen = self._withdrawals.current
        return self._seen is not before

    def among(self, devices: Iterable[str], *ways: Withdrawal) -> list[str]:
        """Those that the latest news has as withdrawn in one of these ways."""
        return [device for device in devices if self._seen.of(device) in ways]
