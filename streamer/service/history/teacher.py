"""Brings the personal learner into line with labels that are given afterwards.

It forgets what it learnt under a label that has been replaced, and learns from recorded samples.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from typing import NamedTuple, Self

import numpy as np

from streamer.core.samples import Array, Samples
from streamer.engine.learners import Adapter
from streamer.engine.table import stream_features
from streamer.errors import StreamerError
from streamer.model.model import Model
from streamer.storage.history.reader import History
from streamer.timeline.entries import LabelSpan
from streamer.timeline.labels import GivenLabel, label_spans
from streamer.timeline.spans import Span, within

WRITTEN_S = 1.5  # after which the history has the label, and the recording the samples
LEAD_IN_S = 300.0  # for the model's memory
LONGEST_S = 3 * 3600.0  # of one label; a learner gains nothing from more
WINDOWS_A_LESSON = 32
MAX_WAITING = 1000  # labels
SLACK_S = 0.1  # a window ends a little after its last sample

ReadSpan = Callable[[str, float, float], Iterator[Samples]]  # of a device, and in UTC

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    """A small piece of work for a device's learner, to be done on the service's thread."""

    device: str
    give_to: Callable[[Adapter], None]


class _Task(NamedTuple):
    """A label that lessons are to be made from."""

    device: str
    label: GivenLabel
    past: Span  # the part of it that was not learnt live
    earlier: list[GivenLabel]  # what the history held when it came
    not_before: float


class Teacher:
    """The maker of lessons, on a thread of its own, inside a `with` block."""

    def __init__(self, model: Model, history: History, read_span: ReadSpan | None) -> None:
        """There is no `read_span` if nothing is recorded."""
        self.lessons: deque[Lesson] = deque()
        self._model = model
        self._history = history
        self._read_span = read_span
        self._waiting: dict[tuple[str, GivenLabel], _Task] = {}
        self._current: _Task | None = None  # the only one that may add lessons
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "teacher")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def note_label(self, device: str, label: GivenLabel, newest: float) -> None:
        """`newest` is the device's last sample. The windows after it are learnt live."""
        end = newest if label.until is None else min(label.until, newest)
        past = Span(label.start, end)
        is_new = (device, label) not in self._waiting and len(self._waiting) < MAX_WAITING
        if past.seconds > 0 and is_new:
            # Read now, since the history keeps only the last copy of a label.
            earlier = self._history.labels(device, past.start, past.end)
            task = _Task(device, label, past, earlier, time.monotonic() + WRITTEN_S)
            self._waiting[device, label] = task
            self._thread.submit(self._teach, task)

    def drop_lessons(self, device: str) -> None:
        """Also those that are being made, or have yet to be."""
        with self._lock:
            self._waiting = {key: one for key, one in self._waiting.items() if one.device != device}
            if self._current and self._current.device == device:
                self._current = None
            self.lessons = deque(lesson for lesson in self.lessons if lesson.device != device)

    def _begin(self, task: _Task) -> bool:
        """False if it has been dropped."""
        key = task.device, task.label
        with self._lock:
            if self._waiting.get(key) is not task:
                return False
            self._current = self._waiting.pop(key)
            return True

    def _add_lesson(self, task: _Task, give_to: Callable[[Adapter], None]) -> None:
        with self._lock:
            if task is self._current:
                self.lessons.append(Lesson(task.device, give_to))

    def _teach(self, task: _Task) -> None:
        device, label, past, _, not_before = task
        time.sleep(max(not_before - time.monotonic(), 0))
        if not self._begin(task):
            return
        try:
            # As the labels stand now, since this one may have been undone at once.
            labels = self._history.timeline(device, past.start, past.end).labels
            # The stored labels end at the last checkpoint, a little before the newest sample.
            right = [*labels, LabelSpan(past.start, past.end, label.mode)]
            is_wrong = partial(_is_wrong, past, right, self._model.description.window)
            self._add_lesson(task, methodcaller("unlearn", is_wrong))
            for span in within(labels, max(past.start, past.end - LONGEST_S), past.end)[:1]:
                if span.mode == label.mode:
                    self._make_lessons(task, span)
        except StreamerError:
            pass  # that time was not recorded, or gives no window
        except Exception:
            log.exception("A correction could not be learnt")

    def _make_lessons(self, task: _Task, span: LabelSpan) -> None:
        description = self._model.description
        is_worth_it = span.seconds > 2 * description.window and span.mode in description.modes
        if not (self._read_span and is_worth_it):
            return
        mode = description.modes.index(span.mode)
        predictor = self._model.predictor(1)
        repeated = [one for one in self._earlier_spans(task) if one.mode == span.mode]
        chunks = self._read_span(task.device, span.start - LEAD_IN_S, span.end)
        for windows, values in stream_features(chunks, description.features, description.windowing):
            if task is not self._current:
                return
            evidence = predictor.predict(windows, values).probabilities
            inside = (windows["t"] - description.window >= span.start).nonzero()[0]
            for first in range(0, len(inside), WINDOWS_A_LESSON):
                some = inside[first : first + WINDOWS_A_LESSON]
                ends = windows["t"][some]
                was_labelled = _lie_within(repeated, ends - description.window, ends)
                lesson = values[some], evidence[some], mode, ends, was_labelled
                self._add_lesson(task, methodcaller("learn_new", *lesson))

    def _earlier_spans(self, task: _Task) -> list[LabelSpan]:
        """What the labels said before this one came."""
        first = min([task.past.start, *(label.start for label in task.earlier)])
        sampled = self._history.timeline(task.device, first, task.past.end).sampled()
        return label_spans(task.earlier, sampled)


def _is_wrong(
    past: Span, labels: list[LabelSpan], window_s: float, mode: str, ends: Array
) -> Array:
    """Which of these windows have a part in the past span that lies in no label of their mode."""
    starts = np.maximum(ends - window_s, past.start)
    ends = np.minimum(ends, past.end)
    of_mode = [label for label in labels if label.mode == mode]
    return (ends - starts > SLACK_S) & ~_lie_within(of_mode, starts, ends)


def _lie_within(spans: list[LabelSpan], starts: Array, ends: Array) -> Array:
    """Which of these windows lie wholly in one of the spans."""
    is_within = np.zeros(len(ends), bool)
    for span in spans:
        is_within |= (starts >= span.start - SLACK_S) & (ends <= span.end + SLACK_S)
    return is_within
