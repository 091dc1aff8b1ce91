"""Records samples, labels, predictions and legs. The service's thread only queues them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction
from streamer.sinks.sink import Sink
from streamer.storage.recordings.lines import TrackLabel, TrackSamples, count_samples
from streamer.storage.recordings.writer import OpenCapture, Recordable, RecordingWriter

FLUSH_S = 0.5
MAX_QUEUED_SAMPLES = 20_000_000
COMPLAIN_S = 60.0
RECOVERED_S = 4 * FLUSH_S  # without a failure

log = logging.getLogger(__name__)


class _Everyone:
    def __contains__(self, _: object) -> bool:
        return True


class Recorder(Sink):
    """A sink that writes a recording folder, on a thread of its own, inside a `with` block."""

    wants_samples_of = _Everyone()

    def __init__(self, folder: Path, modes: Sequence[str]) -> None:
        self._writer = RecordingWriter(folder, modes)
        self._outage = _Outage(folder)
        self._captures: dict[str, OpenCapture] = {}
        self._queue: deque[tuple[OpenCapture, Recordable]] = deque()
        self._ended: deque[OpenCapture] = deque()
        # Each count is changed by one thread only.
        self._samples_queued = 0
        self._samples_taken = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="recorder")

    def __enter__(self) -> Self:
        self._writer.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for device in list(self._captures):
            self.track_ended(device)
        self._stop.set()
        self._thread.join()
        self._writer.close()

    def samples(self, device: str, samples: Samples, track: int, utc_offset: float) -> None:
        if self._samples_queued - self._samples_taken > MAX_QUEUED_SAMPLES:
            self._outage.report("the disk is too slow", len(samples.t))
            return
        self._samples_queued += len(samples.t)
        self._add(device, TrackSamples(samples, track, utc_offset))

    def predictions(self, predictions: list[Prediction]) -> None:
        for prediction in predictions:
            self._add(prediction.device, prediction)

    def leg(self, leg: Leg) -> None:
        self._add(leg.device, leg)

    def label(
        self, device: str, mode: str, t: float | None, track: int, moved: bool = False
    ) -> None:
        self._add(device, TrackLabel(mode, t, track, moved, arrived_utc=time.time()))

    def track_ended(self, device: str) -> None:
        if device in self._captures:
            self._ended.append(self._captures.pop(device))

    def forgotten(self, device: str) -> None:
        self.track_ended(device)

    def erase(self, device: str) -> None:
        if device in self._captures:
            self._captures[device].erased = True

    def problems(self) -> list[str]:
        cause = self._outage.cause
        return [f"the recording has stopped: {cause}"] if cause else []

    def _add(self, device: str, item: Recordable) -> None:
        capture = self._captures.get(device)
        if capture is None:
            capture = OpenCapture(device)
            self._captures[device] = capture
        self._queue.append((capture, item))

    def _keep_writing(self) -> None:
        while not self._stop.wait(FLUSH_S):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        # The ends are taken first, so that all of an ended capture is among the items.
        ended = [self._ended.popleft() for _ in range(len(self._ended))]
        items = [self._queue.popleft() for _ in range(len(self._queue))]
        samples = count_samples(item for _, item in items if isinstance(item, TrackSamples))
        try:
            for failure in self._writer.write(items):
                self._outage.report_error(failure.error, failure.lost_samples)
            for capture in ended:
                self._writer.finish(capture)
        except Exception as error:  # the thread must outlive it, and say so
            self._outage.report_error(error, samples)
        self._samples_taken += samples
        if samples:
            self._outage.end_if_over()


class _Outage:
    """The reason why nothing is being recorded, and its log lines. Any thread may report."""

    def __init__(self, folder: Path) -> None:
        self.cause = ""
        self._folder = folder
        self._lost_samples = 0
        self._failed_at = 0.0
        self._logged_at = 0.0
        self._lock = threading.Lock()

    def report_error(self, error: Exception, lost_samples: int) -> None:
        if isinstance(error, OSError):
            self.report(error.strerror or str(error), lost_samples)
        else:
            self.report(f"an internal error ({type(error).__name__})", lost_samples, bug=error)

    def report(self, cause: str, lost_samples: int, bug: Exception | None = None) -> None:
        now = time.monotonic()
        with self._lock:
            if not self.cause or now - self._logged_at >= COMPLAIN_S:
                self._logged_at = now
                text = "RECORDING HAS STOPPED in %s: %s. Predictions go on."
                log.error(text, self._folder, cause, exc_info=bug)
            self._lost_samples += lost_samples
            self._failed_at = now
            self.cause = cause

    def end_if_over(self) -> None:
        with self._lock:
            if self.cause and time.monotonic() - self._failed_at > RECOVERED_S:
                lost = f"{self._lost_samples:,}"
                log.warning("Recording again. %s samples are missing from it.", lost)
                self.cause = ""
