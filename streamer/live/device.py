"""What the service keeps for each device, beside the engine's row."""

from collections import Counter, deque

from streamer.core.rival import LONG_PATIENCE_S
from streamer.core.samples import Samples
from streamer.formats.text import is_utc

REMEMBERED_BACKLOGS = 20
REMEMBERED_TRIPS = 4


class Device:
    __slots__ = ("_backlogs", "_offsets", "bad_messages", "name", "problem", "row", "said")

    def __init__(self, name: str, row: int) -> None:
        self.name, self.row = name, row
        self.said: object = None  # the gist of the status that was last published
        self.problem = ""  # why the last bad message was skipped
        self.bad_messages: Counter[str] | None = None
        self._offsets: dict[int, float] = {}
        self._backlogs: deque[int] | None = None

    def skip(self, reason: str, problem: str) -> None:
        self.bad_messages = self.bad_messages or Counter()
        self.bad_messages[reason] += 1
        self.problem = problem

    def is_repeated_backlog(self, samples: Samples) -> bool:
        """The engine knows a short redelivery. A long one would outlast its patience and pass for a restart."""
        if not float(samples.t[-1]) - float(samples.t[0]) >= LONG_PATIENCE_S / REMEMBERED_BACKLOGS:
            return False
        if self._backlogs is None:
            self._backlogs = deque(maxlen=REMEMBERED_BACKLOGS)
        digest = hash(samples.t.tobytes() + samples.xyz.tobytes())
        if digest in self._backlogs:
            return True
        self._backlogs.append(digest)
        return False

    def trip_ended(self) -> None:
        self._backlogs = None

    def utc_offset(self, trip: int) -> float | None:
        return self._offsets.get(trip)

    def fix_utc_offset(self, trip: int, newest: float, now: float) -> float:
        """Take the trip's newest sample to have been measured now, unless its clock is UTC already."""
        offset = self._offsets[trip] = 0.0 if is_utc(newest) else round(now - newest, 3)
        if len(self._offsets) > REMEMBERED_TRIPS:
            del self._offsets[next(iter(self._offsets))]
        return offset
