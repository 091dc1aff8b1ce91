"""What the service knows of a device, beside the engine's row."""

from collections import Counter
from dataclasses import dataclass

from streamer.engine.results import State
from streamer.formats.payloads.decoder import Decoded
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.service.rejection import Reason, Rejection
from streamer.timeline.changes import Checkpoint
from streamer.timeline.entries import DiaryLeg


@dataclass(slots=True, eq=False)
class Device:
    """One device in the service."""

    name: str
    row: int
    decoder: DeviceDecoder

    # Its messages.
    refusal: str = ""  # why its samples cannot be used, by its latest message
    sends_only_frames: bool = False  # and is live, so that they need no decoder of its own
    unit: str | None = None
    stored_time_unit: str | None = None
    problem: str = ""  # why its last bad message was rejected
    unusable_messages: int = 0  # of samples
    unusable_because: str = ""  # of the last of those
    bad_messages: Counter[str] | None = None
    state: State = State.WARMING_UP  # as last reported
    reason: str = ""

    # Its clock.
    has_clock: bool = False
    utc_offset: float = 0.0  # UTC less its own time
    has_ended: bool = False  # it has said so, and sent nothing since

    # Its timeline. Times are in UTC.
    has_history: bool = False
    at_seam: bool = False  # its next leg may continue the one before
    published: float = 0.0  # the end of its `leg` messages
    published_leg: DiaryLeg | None = None
    announced: float = 0.0  # the end of its revisions

    @property
    def time_unit(self) -> str | None:
        """Of its own stamps."""
        return self.decoder.time_unit or self.stored_time_unit

    def resume(self, checkpoint: Checkpoint, has_ended: bool) -> None:
        self.stored_time_unit = checkpoint.time_unit
        self.state = State.STALE
        self.reason = checkpoint.reason
        self.has_clock = True
        self.utc_offset = checkpoint.offset
        self.has_ended = has_ended
        self.has_history = True
        self.at_seam = checkpoint.leg.seam if checkpoint.leg else True
        self.published = checkpoint.published
        if checkpoint.leg and checkpoint.leg.end <= checkpoint.published:
            self.published_leg = checkpoint.leg

    def note_decoded(self, decoded: Decoded) -> bool:
        """True if its samples have just been refused, or accepted again."""
        changed = bool(decoded.refusal) != bool(self.refusal)
        self.refusal = decoded.refusal
        self.unit = decoded.unit or self.unit
        return changed

    def note_format(self, is_frame: bool, decoded: Decoded) -> None:
        is_settled = self.state is State.LIVE and not (decoded.refusal or decoded.waiting)
        self.sends_only_frames = is_frame and is_settled

    def note_rejection(self, rejection: Rejection) -> None:
        if self.bad_messages is None:
            self.bad_messages = Counter()
        self.bad_messages[rejection.reason.value] += 1
        if rejection.reason is not Reason.SHED:  # which is no fault of the message
            self.problem = rejection.text
        if rejection.reason not in (Reason.SHED, Reason.BAD_LABEL):
            self.unusable_messages += 1
            self.unusable_because = rejection.text
