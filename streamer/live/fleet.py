"""What a watcher knows about the devices, from the messages that the service publishes."""

from collections import deque
from dataclasses import dataclass, field

import msgspec

from streamer.core.limits import MAX_DEVICES, TRIP_GAP_S
from streamer.engine.results import Prediction, Status

HISTORY = 120  # predictions

_DECODERS = {"mode": msgspec.json.Decoder(Prediction), "status": msgspec.json.Decoder(Status)}


def decode(topic: str, payload: bytes) -> Prediction | Status | None:
    """None for anything that the service would not have sent."""
    *_, device, kind = topic.split("/")
    try:
        result: Prediction | Status = _DECODERS[kind].decode(payload)  # type: ignore[attr-defined]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return result if result.device == device else None


@dataclass(slots=True)
class Traveller:
    latest: Prediction | None = None
    status: Status | None = None
    mode_since: float = 0.0
    history: deque[str] = field(default_factory=lambda: deque(maxlen=HISTORY))

    @property
    def seconds_in_mode(self) -> float:
        return self.latest.t - self.mode_since if self.latest else 0.0

    def follow(self, prediction: Prediction) -> None:
        latest = self.latest
        if latest is None or latest.mode != prediction.mode or not 0 < prediction.t - latest.t <= TRIP_GAP_S:
            self.mode_since = prediction.t
        self.latest = prediction
        self.history.append(prediction.mode)


class Fleet(dict[str, Traveller]):
    def take(self, topic: str, payload: bytes) -> Prediction | Status | None:
        if not payload:  # the service has forgotten the device
            self.pop(topic.split("/")[-2], None)
        result = decode(topic, payload)
        if result is None or (len(self) >= MAX_DEVICES and result.device not in self):
            return result
        traveller = self.get(result.device) or self.setdefault(result.device, Traveller())
        if isinstance(result, Status):
            traveller.status = result
        else:
            traveller.follow(result)
        return result
