"""What the service keeps for each device, beside the engine's row."""

from collections import Counter, deque

from streamer.core.candidate import LONG_PATIENCE_S
from streamer.core.samples import Samples
from streamer.formats.payloads.decoder import Decoder

REMEMBERED_BACKLOGS = 20  # what a broker has in flight
BACKLOG_S = LONG_PATIENCE_S / REMEMBERED_BACKLOGS


class Device:
    __slots__ = (
        "_backlogs",
        "bad_messages",
        "decoder",
        "load",
        "name",
        "problem",
        "refusal",
        "row",
        "said",
        "shed",
        "utc_offsets",
    )

    def __init__(self, name: str, row: int) -> None:
        self.name, self.row = name, row
        self.decoder: Decoder | None = None  # binary frames need none
        self.refusal = ""  # the decoder's
        self.problem = ""  # why the last bad message was skipped
        self.bad_messages: Counter[str] | None = None
        self.said: object = None  # the gist of the status that was last published
        self.load, self.shed = 0, False
        self.utc_offsets: dict[int, float] = {}  # by track
        self._backlogs: deque[int] | None = None

    def count_skipped(self, reason: str) -> None:
        self.bad_messages = self.bad_messages or Counter()
        self.bad_messages[reason] += 1

    def is_repeated_backlog(self, samples: Samples) -> bool:
        """The engine knows a short redelivery. A long one would outlast its patience and pass for a restart."""
        if not samples.t.item(-1) - samples.t.item(0) >= BACKLOG_S:
            return False
        if self._backlogs is None:
            self._backlogs = deque(maxlen=REMEMBERED_BACKLOGS)
        digest = hash(samples.t.tobytes() + samples.xyz.tobytes())
        if digest in self._backlogs:
            return True
        self._backlogs.append(digest)
        return False

    def track_ended(self) -> None:
        self._backlogs = self.decoder = None
