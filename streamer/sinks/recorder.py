"""Records samples, labels, predictions and legs. The service's thread only queues them."""

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction
from streamer.sinks.sink import Sink
from streamer.storage.recordings.writer import Shelf, compress, sample_lines, text_lines

FLUSH_S = 0.5
MAX_QUEUED_SAMPLES = 20_000_000
COMPLAIN_S = 60.0

log = logging.getLogger(__name__)


class _Everyone:
    def __contains__(self, _: object) -> bool:
        return True


class _Session:
    def __init__(self, device: str) -> None:
        self.device, self.erased = device, False
        # It sorts by time, and no restart or other worker makes the same.
        second, nanoseconds = divmod(time.time_ns(), 10**9)
        self.name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(second))}-{nanoseconds:08x}{secrets.token_hex(2)}"
        self.open_files: dict[
            str, tuple[str, Path]
        ] = {}  # by kind, with its day; on the writer's thread only


class Recorder(Sink):
    wants_samples_of = _Everyone()

    def __init__(self, folder: Path, modes: Sequence[str]) -> None:
        self.problem = ""  # why nothing is being recorded
        self.lost_samples = 0
        self._shelf = Shelf(folder, modes)
        self._sessions: dict[str, _Session] = {}
        self._queue: deque[tuple[_Session, str, Any]] = deque()
        self._queued = self._written = 0  # samples; each is changed by one thread only
        self._complained_at = self._failed_at = 0.0
        self._stop, self._writer = (
            threading.Event(),
            threading.Thread(target=self._keep_writing, name="recorder"),
        )
        self._compressor = ThreadPoolExecutor(1, "compressor")

    def __enter__(self) -> Self:
        self._writer.start()
        self._compressor.submit(self._shelf.compress_abandoned)
        return self

    def __exit__(self, *_: object) -> None:
        for device in list(self._sessions):
            self.track_ended(device)
        self._stop.set()
        self._writer.join()
        self._compressor.shutdown()

    def samples(self, device: str, samples: Samples, trip: int, utc_offset: float) -> None:
        if self._queued - self._written > MAX_QUEUED_SAMPLES:
            return self._complain("the disk is too slow", len(samples.t))
        self._queued += len(samples.t)
        self._queue.append((self._session(device), "samples", (samples, trip, utc_offset)))

    def predictions(self, predictions: list[Prediction]) -> None:
        for p in predictions:
            row = (
                p.t,
                p.utc,
                p.mode,
                p.confidence,
                p.family,
                p.family_confidence,
                p.raw,
                p.base_mode,
            )
            self._queue.append(
                (self._session(p.device), "predictions", (*row, *p.probabilities.values()))
            )

    def leg(self, leg: Leg) -> None:
        row = leg.mode, leg.start, leg.end, leg.start_utc, leg.end_utc, leg.confidence, leg.coverage
        self._queue.append((self._session(leg.device), "legs", row))

    def label(
        self, device: str, mode: str, t: float | None, trip: int, moved: bool = False
    ) -> None:
        self._queue.append(
            (self._session(device), "labels", (t, mode, trip, round(time.time(), 3), int(moved)))
        )

    def track_ended(self, device: str) -> None:
        if session := self._sessions.pop(device, None):
            self._queue.append((session, "end", None))

    def forgotten(self, device: str) -> None:
        self.track_ended(device)

    def erase(self, device: str) -> None:
        if device in self._sessions:
            self._sessions[device].erased = True

    def problems(self) -> list[str]:
        return [self.problem] if self.problem else []

    def _session(self, device: str) -> _Session:
        return self._sessions.get(device) or self._sessions.setdefault(device, _Session(device))

    def _keep_writing(self) -> None:
        while not self._stop.wait(FLUSH_S):
            self._write()
        self._write()

    def _write(self) -> None:
        rows: dict[str, dict[_Session, list[Any]]] = {
            kind: {} for kind in ("samples", "predictions", "legs", "labels", "end")
        }
        for _ in range(len(self._queue)):
            session, kind, row = self._queue.popleft()
            rows[kind].setdefault(session, []).append(row)
        ended, day = rows.pop("end"), time.strftime("%Y-%m-%d", time.gmtime())
        for kind, by_session in rows.items():
            lines: Sequence[Any] = (sample_lines if kind == "samples" else text_lines)(
                list(by_session.values())
            )
            for (session, own), text in zip(by_session.items(), lines, strict=True):
                count = sum(len(samples.t) for samples, _, _ in own) if kind == "samples" else 0
                self._written += count
                try:
                    self._append(session, kind, day, text)
                except OSError as error:
                    self._complain(error.strerror or str(error), count)
        for session in ended:
            for _, file in () if session.erased else session.open_files.values():
                self._compressor.submit(compress, file)
        if self.problem and rows["samples"] and time.monotonic() - self._failed_at > 4 * FLUSH_S:
            log.warning(
                "Recording again. %s samples are missing from it.", f"{self.lost_samples:,}"
            )
            self.problem = ""

    def _append(self, session: _Session, kind: str, day: str, text: bytes | memoryview) -> None:
        if session.erased:
            return
        opened_on, file = session.open_files.get(kind, ("", None))
        if file and opened_on == day:
            with suppress(FileNotFoundError):  # someone has removed the folder, so it is made again
                return self._shelf.append(file, kind, text)
        new = self._shelf.create(session.device, day, session.name, kind)
        session.open_files[kind] = day, new
        if file and file != new:
            self._compressor.submit(compress, file)
        self._shelf.append(new, kind, text)

    def _complain(self, cause: str, samples: int) -> None:
        self.lost_samples += samples
        self._failed_at = time.monotonic()
        if not self.problem or self._failed_at - self._complained_at >= COMPLAIN_S:
            self._complained_at = self._failed_at
            log.error(
                "RECORDING HAS STOPPED in %s: %s. Predictions go on.", self._shelf.folder, cause
            )
        self.problem = f"the recording has stopped: {cause}"
