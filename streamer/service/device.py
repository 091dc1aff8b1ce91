"""What the service knows of a device's messages, beside the engine's row."""

from collections import Counter, deque

from streamer.core.candidate import LONG_PATIENCE_S
from streamer.core.samples import Samples
from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.service.rejection import Reason, Rejection

REMEMBERED_BACKLOGS = 20  # what a broker has in flight
BACKLOG_S = LONG_PATIENCE_S / REMEMBERED_BACKLOGS


class Device:
    """One device in the service. Only its own methods write its fields."""

    __slots__ = (
        "_backlogs",
        "bad_messages",
        "decoder",
        "name",
        "problem",
        "refusal",
        "row",
        "unit",
    )

    def __init__(self, name: str, row: int, hints: Hints) -> None:
        self.name = name
        self.row = row
        self.decoder = DeviceDecoder(hints)
        self.refusal = ""  # why its samples cannot be used, by its latest message
        self.unit: str | None = None
        self.problem = ""  # why its last bad message was rejected
        self.bad_messages: Counter[str] | None = None
        self._backlogs: deque[int] | None = None

    def note_decoded(self, decoded: Decoded) -> bool:
        """True if its samples have just been refused, or accepted again."""
        changed = bool(decoded.refusal) != bool(self.refusal)
        self.refusal = decoded.refusal
        self.unit = decoded.unit or self.unit
        return changed

    def note_rejection(self, rejection: Rejection) -> None:
        if self.bad_messages is None:
            self.bad_messages = Counter()
        self.bad_messages[rejection.reason.value] += 1
        if rejection.reason is not Reason.SHED:  # which is no fault of the message
            self.problem = rejection.text

    def is_repeated_backlog(self, samples: Samples) -> bool:
        """The engine knows a short redelivery, but a long one would pass for a restart."""
        if not samples.t.item(-1) - samples.t.item(0) >= BACKLOG_S:
            return False
        if self._backlogs is None:
            self._backlogs = deque(maxlen=REMEMBERED_BACKLOGS)
        digest = hash(samples.t.tobytes() + samples.xyz.tobytes())
        if digest in self._backlogs:
            return True
        self._backlogs.append(digest)
        return False

    def forget_backlogs(self) -> None:
        """After the end of a track, the same samples again are a replay."""
        self._backlogs = None
