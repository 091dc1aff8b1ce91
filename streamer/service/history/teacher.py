"""Lets a label that is given afterwards teach the personal learner, from the recorded samples."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

from streamer.core.samples import Array, Samples
from streamer.engine.table import stream_features
from streamer.errors import StreamerError
from streamer.model.model import Model
from streamer.storage.history.reader import History
from streamer.timeline.labels import GivenLabel
from streamer.timeline.spans import Span, within

WRITTEN_S = 1.5  # after which the history has the label, and the recording the samples
LEAD_IN_S = 300.0  # for the model's memory
LONGEST_S = 3 * 3600.0  # of one label; a learner gains nothing from more
WINDOWS_A_LESSON = 32
MAX_WAITING = 1000  # labels

ReadSpan = Callable[[str, float, float], Iterator[Samples]]  # of a device, and in UTC

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    """Some past windows of a device: their true mode, their features and the model's answers."""

    device: str
    mode: str
    values: Array
    evidence: Array


class Teacher:
    """The maker of lessons, on a thread of its own, inside a `with` block."""

    def __init__(self, model: Model, history: History, read_span: ReadSpan) -> None:
        self.lessons: deque[Lesson] = deque()
        self._model = model
        self._history = history
        self._read_span = read_span
        self._waiting: set[tuple[str, GivenLabel]] = set()
        self._thread = ThreadPoolExecutor(1, "teacher")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def note_label(self, device: str, label: GivenLabel, newest: float) -> None:
        """`newest` is the device's last sample. The windows after it are learnt live."""
        end = newest if label.until is None else min(label.until, newest)
        past = Span(max(label.start, end - LONGEST_S), end)
        is_worth_it = past.seconds > 2 * self._model.description.window
        is_new = (device, label) not in self._waiting and len(self._waiting) < MAX_WAITING
        if is_worth_it and is_new and label.mode in self._model.description.modes:
            self._waiting.add((device, label))
            self._thread.submit(self._teach, device, label, past, time.monotonic() + WRITTEN_S)

    def drop_lessons(self, device: str) -> None:
        for lesson in list(self.lessons):
            if lesson.device == device:
                self.lessons.remove(lesson)

    def _teach(self, device: str, label: GivenLabel, past: Span, not_before: float) -> None:
        time.sleep(max(not_before - time.monotonic(), 0))
        self._waiting.discard((device, label))
        try:
            # As the labels stand now, since this one may have been undone at once.
            labels = self._history.timeline(device, past.start, past.end).labels
            for span in within(labels, past.start, past.end)[:1]:
                if span.mode == label.mode:
                    self._make_lessons(device, label.mode, span)
        except StreamerError:
            pass  # that time was not recorded, or gives no window
        except Exception:
            log.exception("A correction could not be learnt")

    def _make_lessons(self, device: str, mode: str, span: Span) -> None:
        description = self._model.description
        predictor = self._model.predictor(1)
        chunks = self._read_span(device, span.start - LEAD_IN_S, span.end)
        for windows, values in stream_features(chunks, description.features, description.windowing):
            evidence = predictor.predict(windows, values).probabilities
            inside = (windows["t"] - description.window >= span.start).nonzero()[0]
            for first in range(0, len(inside), WINDOWS_A_LESSON):
                some = inside[first : first + WINDOWS_A_LESSON]
                self.lessons.append(Lesson(device, mode, values[some], evidence[some]))
