"""What the page and the terminal show of the devices, from what the service publishes."""

import time
from collections import deque
from typing import NamedTuple

import msgspec

from streamer.core.limits import MAX_DEVICES, TRACK_GAP_S
from streamer.core.samples import Samples
from streamer.engine.results import Prediction, State, Status
from streamer.sinks.outages import Outages
from streamer.sinks.sink import Sink

RIBBON_S = 1800
MAX_SPANS = 300
UNHEARD_S = 90  # longer than any hop, and than the service takes to say "stale" if it is alive
MAX_VIEWS = 20 * MAX_DEVICES  # a dashboard can stand in front of many workers
REFUSED_S = 900  # for which a refused device is listed after it has left memory
MAX_REFUSED = 1000
CHARTED_PREDICTIONS = 300
CHARTED_MESSAGES = 200
CHARTED_SAMPLES = 10_000  # of one message

_RESULTS: dict[str, type[Prediction | Status]] = {"mode": Prediction, "status": Status}
KINDS = tuple(_RESULTS)


class Span(NamedTuple):
    """The start of a run of one live mode. The mode is empty where there were no samples."""

    start: float
    mode: str


class DeviceView:
    """The latest that is known of one device. Its list is replaced, never changed."""

    __slots__ = ("_outages", "heard", "is_direct", "latest", "spans", "status")

    def __init__(self, outages: Outages | None = None) -> None:
        self._outages = outages or Outages()
        self.is_direct = False  # its samples come to this process with no broker between
        self.latest: Prediction | None = None
        self.status: Status | None = None
        self.heard: float | None = None  # UTC, of the latest prediction's arrival
        self.spans: list[Span] = []

    @property
    def worker(self) -> str | None:
        return self.status.worker if self.status else None

    @property
    def outage(self) -> str:
        """Why nothing can be heard of it, if the fault is the service's."""
        return "" if self.is_direct else self._outages.of(self.worker)

    def shown_state(self, fresher: Status | None = None) -> tuple[State, str]:
        """The state and its reason: the service's own word, unless that may be old."""
        status = fresher or self.status
        if outage := self.outage:
            return State.STALE, outage
        if status and status.state is not State.LIVE:
            return status.state, status.reason
        if self.heard and time.time() - self.heard > UNHEARD_S:
            return State.STALE, "no predictions are arriving: check that its worker is running"
        if status or self.latest:
            return State.LIVE, ""
        return State.WARMING_UP, "no samples have come yet"

    @property
    def label(self) -> str:
        if self.status and self.status.accuracy:
            return self.status.accuracy.label
        return ""

    @property
    def seconds_in_mode(self) -> float:
        return self.latest.t - self.spans[-1].start if self.latest else 0.0

    def mode_at(self, t: float) -> str:
        for span in reversed(self.spans):
            if span.start <= t:
                return span.mode
        return ""

    def add_prediction(self, prediction: Prediction, now: float) -> None:
        latest = self.latest
        goes_on = (
            latest is not None
            and latest.mode == prediction.mode
            and 0 < prediction.t - latest.t <= TRACK_GAP_S
        )
        if not goes_on:
            self._begin_span(prediction)
        self.latest = prediction
        self.heard = now

    def _begin_span(self, prediction: Prediction) -> None:
        latest = self.latest
        spans = list(self.spans)
        if latest is None or not 0 < prediction.t - latest.t <= RIBBON_S:
            spans.clear()
        elif prediction.t - latest.t > TRACK_GAP_S:
            spans.append(Span(latest.t, ""))
        oldest = prediction.t - RIBBON_S
        while len(spans) >= MAX_SPANS or (len(spans) > 1 and spans[1].start < oldest):
            del spans[0]
        self.spans = [*spans, Span(prediction.t, prediction.mode)]


class ChartData:
    """The recent predictions and samples of a device, kept only while someone is viewing it."""

    def __init__(self) -> None:
        self.viewed_at = time.monotonic()
        self.predictions: deque[Prediction] = deque(maxlen=CHARTED_PREDICTIONS)
        self.samples: deque[Samples] = deque(maxlen=CHARTED_MESSAGES)


class Fleet(Sink):
    """A view of every device. One thread writes it; others read from copies of its containers."""

    def __init__(self) -> None:
        self.views: dict[str, DeviceView] = {}
        self.charts: dict[str, ChartData] = {}
        self.outages = Outages()
        self.wants_samples_of = self.charts
        self._refused: dict[str, tuple[float, DeviceView]] = {}  # with when each left

    def take(self, topic: str, payload: bytes) -> Prediction | Status | None:
        """Take a message from the broker. Gives None for what the service would not have sent."""
        *_, device, kind = topic.split("/")
        if not payload and kind == "status":
            self.forgotten(device)
        try:
            result = msgspec.json.decode(payload, type=_RESULTS[kind])
        except KeyError, msgspec.DecodeError, UnicodeError, RecursionError:
            return None
        if result.device != device:
            return None
        if device not in self.views and len(self.views) >= MAX_VIEWS:
            return result
        if isinstance(result, Prediction):
            self.predictions([result])
        else:
            self.status(result)
        return result

    def predictions(self, predictions: list[Prediction]) -> None:
        now = time.time()
        views = self.views
        charts = self.charts
        for prediction in predictions:
            view = views.get(prediction.device) or self._view(prediction.device)
            view.add_prediction(prediction, now)
            if charts and (chart := charts.get(prediction.device)):
                chart.predictions.append(prediction)

    def status(self, status: Status) -> None:
        self._view(status.device).status = status

    def samples(self, device: str, samples: Samples, track: int, utc_offset: float) -> None:
        if chart := self.charts.get(device):
            last = slice(-CHARTED_SAMPLES, None)
            chart.samples.append(Samples(samples.t[last].copy(), samples.xyz[last].copy()))

    def lately_refused(self) -> dict[str, DeviceView]:
        """The service soon lets go of a refused device, which may well try again."""
        since = time.monotonic() - REFUSED_S
        return {name: view for name, (left, view) in self._refused.copy().items() if left > since}

    def erase(self, device: str) -> None:
        self.views.pop(device, None)

    def forgotten(self, device: str) -> None:
        self._refused.pop(device, None)
        view = self.views.get(device)
        if view and view.status and view.status.state is State.REFUSED:
            self._refused[device] = time.monotonic(), view
            if len(self._refused) > MAX_REFUSED:
                del self._refused[next(iter(self._refused))]
        self.views.pop(device, None)
        self.charts.pop(device, None)

    def _view(self, device: str) -> DeviceView:
        if device not in self.views:
            self.views[device] = DeviceView(self.outages)
        return self.views[device]
