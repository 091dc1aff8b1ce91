"""Records samples, labels, predictions and legs. The service's thread only queues them."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from streamer.core.limits import MAX_MESSAGE_BYTES
from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction
from streamer.formats.hints import NO_HINTS, Hints
from streamer.sinks.recording_eraser import RecordingEraser
from streamer.sinks.sink import Sink
from streamer.storage.recordings.backlog import Recordable, size_of
from streamer.storage.recordings.lines import SentLabel, TrackSamples, count_samples
from streamer.storage.recordings.shed import ShedMessage
from streamer.storage.recordings.writer import RecordingWriter
from streamer.threaded import Threaded
from streamer.timeline.labels import GivenLabel

FLUSH_S = 0.5
MAX_UNWRITTEN_BYTES = 2**29
COMPLAIN_S = 60.0
RECOVERED_S = 4 * FLUSH_S  # without a failure
_MEMORY_IS_FULL = "the disk is too slow or full, and no more can wait in memory"

log = logging.getLogger(__name__)


class _Everyone:
    def __contains__(self, _: object) -> bool:
        return True


class Recorder(Threaded, Sink):
    """A sink that writes a recording folder, on a thread of its own, inside a `with` block."""

    wants_samples_of = _Everyone()

    def __init__(
        self,
        folder: Path,
        modes: Sequence[str],
        hints: Hints = NO_HINTS,
        eraser: RecordingEraser | None = None,
    ) -> None:
        """`hints` are stored with shed messages, to decode them as the service would have.

        The `eraser` removes a forgotten device's files, between its last write and any new one.
        """
        super().__init__("recorder")
        self._eraser = eraser
        self._writer = RecordingWriter(folder, modes, hints)
        self._outage = _Outage(folder)
        # Calls for the writer's thread to make, in order: a method, and then its arguments.
        self._calls: deque[tuple[Callable[..., None], *tuple[Any, ...]]] = deque()
        self._queued_bytes = 0  # since the start
        self._labelled_utc = 0.0

    def __enter__(self) -> Self:
        self._writer.start()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        self._calls.append((self._writer.end_all,))
        super().__exit__()
        self._outage.report_unwritten(list(self._writer.unwritten()))
        self._writer.close()

    def samples(self, device: str, samples: Samples, track: int, utc_offset: float) -> None:
        if len(samples.t):
            self._add(device, TrackSamples(samples, track, utc_offset))

    def shed(self, device: str, payload: bytes, utc_offset: float | None) -> None:
        if len(payload) <= MAX_MESSAGE_BYTES:
            self._add(device, ShedMessage(payload, utc_offset, time.time()))

    def predictions(self, predictions: list[Prediction]) -> None:
        for prediction in predictions:
            self._add(prediction.device, prediction)

    def leg(self, leg: Leg) -> None:
        self._add(leg.device, leg)

    def label(self, device: str, label: GivenLabel) -> None:
        # A later label replaces an earlier one, also if the computer's clock was set back.
        self._labelled_utc = max(self._labelled_utc, time.time())
        self._calls.append((self._writer.add_label, device, SentLabel(label, self._labelled_utc)))

    def track_ended(self, device: str) -> None:
        self._calls.append((self._writer.end, device))

    def forgotten(self, device: str) -> None:
        self.track_ended(device)

    def erase(self, device: str) -> None:
        self._writer.withdrawn.add(device)
        self._calls.append((self._writer.erase, device))
        if self._eraser:
            self._calls.append((self._eraser.erase_now, device))

    def problems(self) -> list[str]:
        return self._outage.problems()

    def _add(self, device: str, item: Recordable) -> None:
        if self._queued_bytes - self._writer.released_bytes > MAX_UNWRITTEN_BYTES:
            self._outage.report_dropped(item)
            return
        size = size_of(item)
        self._queued_bytes += size
        self._calls.append((self._writer.add, device, item, size))

    def _run(self) -> None:
        while not self._stop.wait(FLUSH_S):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        try:
            self._write()
            while self._writer.is_behind:
                self._write()
        except Exception as error:  # the thread must outlive it, and say so
            self._outage.report_error(error, 0)
        self._outage.end_if_over()

    def _write(self) -> None:
        for _ in range(len(self._calls)):
            method, *arguments = self._calls.popleft()
            method(*arguments)
        for failure in self._writer.write():
            self._outage.report_error(failure.error, failure.lost_samples)


class _Outage:
    """What is wrong with the recording, and its log lines. Any thread may report."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cause = ""
        self._lost_samples = 0
        self._lost_messages = 0
        self._failed_at = -math.inf
        self._dropped_at = -math.inf
        self._logged_at = 0.0
        self._lock = threading.Lock()

    def problems(self) -> list[str]:
        problems = []
        if self._cause:
            problems.append(f"the recording has stopped: {self._cause}")
        if time.monotonic() - self._dropped_at < COMPLAIN_S:
            problems.append(f"the recording has lost {self._losses()}: {_MEMORY_IS_FULL}")
        return problems

    def report_error(self, error: Exception, lost_samples: int) -> None:
        is_bug = not isinstance(error, OSError)
        cause = f"an internal error ({type(error).__name__})"
        if isinstance(error, OSError):
            cause = error.strerror or str(error)
        now = time.monotonic()
        with self._lock:
            if not self._cause or now - self._logged_at >= COMPLAIN_S:
                self._logged_at = now
                text = "RECORDING HAS STOPPED in %s: %s. Predictions go on."
                log.error(text, self._folder, cause, exc_info=error if is_bug else None)
            self._lost_samples += lost_samples
            self._failed_at = now
            self._cause = cause

    def report_dropped(self, item: Recordable) -> None:
        now = time.monotonic()
        with self._lock:
            if now - self._dropped_at >= COMPLAIN_S:
                log.error("RECORDING IS LOSING SAMPLES in %s: %s.", self._folder, _MEMORY_IS_FULL)
            self._dropped_at = now
            self._count_lost([item])

    def report_unwritten(self, items: Sequence[object]) -> None:
        """At a stop."""
        if items:
            self._count_lost(items)
            labels = sum(isinstance(item, SentLabel) for item in items)
            text = "The recording in %s could not be written, and lacks %s, and %d labels."
            log.error(text, self._folder, self._losses(), labels)

    def end_if_over(self) -> None:
        with self._lock:
            if self._cause and time.monotonic() - self._failed_at > RECOVERED_S:
                log.warning("Recording again. %s are missing from it.", self._losses())
                self._cause = ""

    def _count_lost(self, items: Sequence[object]) -> None:
        self._lost_samples += count_samples(one for one in items if isinstance(one, TrackSamples))
        self._lost_messages += sum(isinstance(item, ShedMessage) for item in items)

    def _losses(self) -> str:
        samples = f"{self._lost_samples:,} samples"
        if self._lost_messages:
            return f"{samples} and {self._lost_messages:,} shed messages"
        return samples
