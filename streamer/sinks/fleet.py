"""What a watcher knows about the devices, from what the service publishes."""

import time
from collections import deque

import msgspec

from streamer.core.limits import MAX_DEVICES, TRACK_GAP_S
from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction, Status
from streamer.sinks.sink import Sink

RIBBON_S = 1800
MAX_SPANS = 300
MAX_LEGS = 200
DETAILED_PREDICTIONS = 300
TRACED_MESSAGES = 200

_KINDS: dict[str, type[Prediction | Status | Leg]] = {
    "mode": Prediction,
    "status": Status,
    "leg": Leg,
}
KINDS = tuple(_KINDS)


class Traveller:
    __slots__ = ("heard", "label", "latest", "legs", "spans", "status")

    def __init__(self) -> None:
        self.latest: Prediction | None = None
        self.status: Status | None = None
        self.heard: float | None = None  # UTC, of the latest prediction's arrival
        self.label = ""
        self.legs: list[Leg] = []
        self.spans: list[
            tuple[float, str]
        ] = []  # when each mode began; "" where there were no samples

    @property
    def seconds_in_mode(self) -> float:
        return self.latest.t - self.spans[-1][0] if self.latest else 0.0

    def mode_at(self, t: float) -> str:
        return next((mode for start, mode in reversed(self.spans) if start <= t), "")

    def turn(self, prediction: Prediction) -> None:
        """For a prediction that does more than go on from the last."""
        latest, spans = self.latest, self.spans
        if latest is None or prediction.t <= latest.t or prediction.t - latest.t > RIBBON_S:
            spans = []
        elif prediction.t - latest.t > TRACK_GAP_S:
            spans = [*spans, (latest.t, "")]
        while len(spans) >= MAX_SPANS or (len(spans) > 1 and spans[1][0] < prediction.t - RIBBON_S):
            spans = spans[1:]
        self.spans = [*spans, (prediction.t, prediction.mode)]


class Closeup:
    """What is kept only for a device that someone is viewing."""

    def __init__(self) -> None:
        self.viewed_at = time.monotonic()
        self.predictions: deque[Prediction] = deque(maxlen=DETAILED_PREDICTIONS)
        self.trace: deque[Samples] = deque(maxlen=TRACED_MESSAGES)


class Fleet(Sink):
    """One thread writes it. Others may read, from copies of its containers."""

    def __init__(self) -> None:
        self.travellers: dict[str, Traveller] = {}
        self.closeups: dict[str, Closeup] = {}
        self.wants_samples_of = self.closeups

    def take(self, topic: str, payload: bytes) -> Prediction | Status | Leg | None:
        """A message from the broker. Gives None for anything that the service would not have sent."""
        *_, device, kind = topic.split("/")
        if not payload and kind == "status":
            self.forgotten(device)
        try:
            result = msgspec.json.decode(payload, type=_KINDS[kind])
        except (KeyError, msgspec.DecodeError, UnicodeError, RecursionError):
            return None
        if result.device != device:
            return None
        if device in self.travellers or len(self.travellers) < 20 * MAX_DEVICES:
            if isinstance(result, Prediction):
                self.predictions([result])
            else:
                self.status(result) if isinstance(result, Status) else self.leg(result)
        return result

    def predictions(self, predictions: list[Prediction]) -> None:
        now, travellers, closeups = time.time(), self.travellers, self.closeups
        for prediction in predictions:
            traveller = travellers.get(prediction.device) or self._traveller(prediction.device)
            latest = traveller.latest
            if (
                latest is None
                or latest.mode != prediction.mode
                or not 0 < prediction.t - latest.t <= TRACK_GAP_S
            ):
                traveller.turn(prediction)
            traveller.latest, traveller.heard = prediction, now
            if closeups and (closeup := closeups.get(prediction.device)):
                closeup.predictions.append(prediction)

    def status(self, status: Status) -> None:
        traveller = self._traveller(status.device)
        traveller.status, traveller.label = status, status.accuracy.label if status.accuracy else ""

    def leg(self, leg: Leg) -> None:
        traveller = self._traveller(leg.device)
        traveller.legs = [*traveller.legs[-MAX_LEGS + 1 :], leg]

    def samples(self, device: str, samples: Samples, trip: int, utc_offset: float) -> None:
        if closeup := self.closeups.get(device):
            closeup.trace.append(Samples(samples.t[-10_000:].copy(), samples.xyz[-10_000:].copy()))

    def forgotten(self, device: str) -> None:
        self.travellers.pop(device, None)
        self.closeups.pop(device, None)

    def _traveller(self, device: str) -> Traveller:
        return self.travellers.get(device) or self.travellers.setdefault(device, Traveller())
