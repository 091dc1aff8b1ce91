"""Decides whose rows are written next. Opening a file costs more than a second of rows does."""

import time

from streamer.storage.recordings.backlog import OpenCapture

LONGEST_WAIT_S = 3.0
TURNS_A_ROUND = 7  # an even share of each turn keeps the writes from coming all at once
FEWEST_A_TURN = 100  # so that in a small study nobody waits


class Turns:
    """The queue of captures that have something to write."""

    def __init__(self) -> None:
        self.since: dict[OpenCapture, float] = {}  # the oldest is first

    def join(self, capture: OpenCapture) -> None:
        self.since[capture] = time.monotonic()

    def take_due(self) -> list[OpenCapture]:
        """One turn's share, and all that have waited long enough."""
        share = max(FEWEST_A_TURN, len(self.since) // TURNS_A_ROUND)
        overdue = time.monotonic() - LONGEST_WAIT_S
        due: list[OpenCapture] = []
        for capture, since in self.since.items():
            if len(due) >= share and since > overdue:
                break
            due.append(capture)
        for capture in due:
            del self.since[capture]
        return due
