"""What the history adds to the view of one device: its latest legs, and its last state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from streamer.diaries.legs import device_time
from streamer.engine.results import Leg, State
from streamer.formats.wallclock import DAY_S
from streamer.storage.history.reader import History
from streamer.timeline.changes import Checkpoint
from streamer.timeline.entries import DiaryLeg

MAX_LEGS = 200
SILENT = "no samples are arriving: check that the app is still running"


class Past(NamedTuple):
    """A device's last checkpoint, and the legs of its last day."""

    device: str
    checkpoint: Checkpoint | None
    recent: Sequence[DiaryLeg]

    def legs(self, is_live: bool) -> list[Leg]:
        """Those that have ended, as `leg` messages. Silence ends the open one."""
        ended = self.recent
        if is_live and self.checkpoint and (open_leg := self.checkpoint.leg):
            ended = [leg for leg in ended if not leg.start < open_leg.end <= leg.end]
        return [self._message(leg) for leg in ended[-MAX_LEGS:]]

    def last_state(self) -> dict[str, Any]:
        """The fields of a view, for a device that is no longer in memory."""
        found: dict[str, Any] = {}
        if self.recent:
            last = self._message(self.recent[-1])
            found = {
                "state": State.STALE,
                "reason": SILENT,
                "last_seen": last.end_utc,
                "mode": last.mode,
                "confidence": last.confidence,
                "t": last.end,
                "utc": last.end_utc,
                "seconds_in_mode": round(last.end - last.start, 1),
            }
        if checkpoint := self.checkpoint:
            found |= {"state": State.STALE, "reason": SILENT, "last_seen": checkpoint.heard}
            if checkpoint.state == State.REFUSED:
                found["reason"] = f"{SILENT}; the last ones were refused: {checkpoint.reason}"
        return found

    def _message(self, leg: DiaryLeg) -> Leg:
        return Leg(
            device=self.device,
            mode=leg.mode,
            start=device_time(leg.start - leg.offset),
            end=device_time(leg.end - leg.offset),
            confidence=leg.confidence,
            coverage=leg.coverage,
            start_utc=leg.start,
            end_utc=leg.end,
        )


def past_of(history: History, device: str) -> Past:
    with history.database.explaining():
        saved = history.saved(device)
        checkpoint = saved.checkpoint if saved else None
        end = history.last_leg_end(device)
        if end is None and checkpoint and checkpoint.leg:
            end = checkpoint.leg.end
        legs = () if end is None else history.timeline(device, end - DAY_S).legs
    return Past(device, checkpoint, legs)


def last_sampled(history: History, device: str) -> float | None:
    """In UTC: the end of its last leg, or of the refused samples that are still coming."""
    with history.database.explaining():
        ends = [history.last_leg_end(device)]
        if saved := history.saved(device):
            ends += [span.end for span in (saved.checkpoint.leg, saved.checkpoint.hole) if span]
    return max(filter(None, ends), default=None)
