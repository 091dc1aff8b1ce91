"""The learners of one basis, in arrays, so that one kernel call serves a batch of devices."""

import math
import threading
from collections.abc import Callable

import numpy as np

from streamer.core import regression
from streamer.core.regression import LESSON, UNLABELLED
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.learning.stored import FORMAT, PACKED, PACKED_UTC, Stored
from streamer.model.description import Basis, Description

SHORTEST_STRETCH_S = 10.0  # of whole windows, so that a slip of the thumb teaches nothing
FLOOR = 1e-3  # added to a probability before its logarithm is taken
SAME_WINDOW_HOPS = 0.9  # windows from a recording end up to a hop away from the live ones
MISFIT = "the learner does not fit its model"


def log_probabilities(evidence: Array) -> Array:
    return np.log(np.fmin(np.fmax(evidence, 0), 1) + FLOOR)  # NaN counts as 0


class _Pool:
    """An array that grows as its places are taken. Place 0 is never given, so 0 can mean none."""

    def __init__(self, dtype: np.dtype) -> None:
        self.array = np.zeros(1, dtype)
        self.free: list[int] = []

    def take(self) -> int:
        if not self.free:
            old = self.array
            self.array = np.zeros((2 * len(old), *old.shape[1:]), old.dtype)
            self.array[: len(old)] = old
            self.free += reversed(range(len(old), len(self.array)))
        place = self.free.pop()
        self.array[place] = 0
        return place


class Bank:
    """The learners that share a basis, each in a slot. Any thread may use it."""

    def __init__(self, description: Description, basis: Basis) -> None:
        if not basis.fits(len(description.features), len(description.modes)):
            raise StreamerError(MISFIT)
        self.modes = description.modes
        modes = len(self.modes)
        self._same_window_s = SAME_WINDOW_HOPS * description.hop
        self._width = len(basis.projection[0]) + 1  # the components, and the constant
        shortest = math.ceil(SHORTEST_STRETCH_S / description.hop)
        self._basis = _as_record(basis, modes, self._width)
        self._learners = _Pool(regression.learner_type(modes, self._width, shortest))
        self._pages = _Pool(regression.page_type(modes, self._width))
        self._released: list[int] = []
        self._lock = threading.Lock()
        # Compile now, so that no live message waits for it.
        self.begin_stretch(0)
        regression.learn_again(self._basis, self._learners.array[0], self._pages.array)
        self.adapt(np.zeros(0, LESSON), np.zeros((0, len(basis.mean))), np.zeros((0, modes)))

    def add(self, stored: Stored | None) -> int:
        """The slot of a new learner, or of a stored one."""
        if stored and not stored.fits(len(self.modes), self._width):
            raise StreamerError(MISFIT)
        with self._lock:
            self._free_released()
            slot = self._learners.take()
            learner = self._learners.array[slot]
            if stored:
                self._restore(learner, stored)
            learner["random"] = 1 + learner["seen"].sum() % (regression.MODULUS - 1)
        return slot

    def release(self, slot: int) -> None:
        """It takes no lock, since the garbage collector may call it at any moment."""
        self._released.append(slot)

    def seen(self, slot: int) -> list[int]:
        """How many windows of each mode the learner has learnt from."""
        with self._lock:
            return self._learners.array["seen"][slot].tolist()

    def has_learnt(self, slot: int, mode: int, utc: Array, was_labelled: Array) -> Array:
        """Which of the windows that end at these times the learner has already had as this mode.

        It knows those that it keeps. Once it has let some go, it assumes that it has also had
        each one that `was_labelled` so.
        """
        with self._lock:
            learner = self._learners.array[slot]
            kept = learner["kept"][mode]
            has_let_go = learner["seen"][mode] > kept
            known = self._pages.array["utc"][learner["page"][mode], :kept]
            count = learner["stretch_length"]
            if count < len(learner["waiting"]):
                is_of_mode = learner["waiting_modes"][:count] == mode
                known = np.append(known, learner["waiting_utc"][:count][is_of_mode])
            is_known = (np.abs(utc[:, None] - known) < self._same_window_s).any(axis=1)
        return is_known | (was_labelled & has_let_go)

    def stored(self, slot: int) -> Stored:
        with self._lock:
            learner = self._learners.array[slot]
            rows = []
            times = []
            for page, kept in zip(self._pages.array[learner["page"]], learner["kept"], strict=True):
                rows.append(page["rows"][:kept].astype(PACKED).tobytes())
                times.append(page["utc"][:kept].astype(PACKED_UTC).tobytes())
            weights = learner["weights"].tolist()
            seen = learner["seen"].tolist()
        return Stored(FORMAT, weights, rows, seen, utc=times)

    def begin_stretch(self, slot: int) -> None:
        with self._lock:
            regression.begin_stretch(self._learners.array[slot])

    def adapt(self, lessons: Array, values: Array, evidence: Array) -> Array:
        """Correct each window's evidence, and then learn from the window if it is labelled.

        There are two answers: by the present weights, and by those before the stretch.
        """
        values = np.ascontiguousarray(values, float)
        logs = np.ascontiguousarray(log_probabilities(evidence), float)
        answers = np.array([evidence, evidence], float)
        with self._lock:
            self._add_pages(lessons)
            learners = self._learners.array
            pages = self._pages.array
            regression.adapt_and_learn(self._basis, learners, pages, lessons, values, logs, answers)
        return answers

    def unlearn(self, slot: int, is_wrong: Callable[[str, Array], Array]) -> None:
        """Forget the windows that `is_wrong` picks, given their mode and their ends in UTC."""
        with self._lock:
            learner = self._learners.array[slot]
            self._unlearn_waiting(learner, is_wrong)
            kept_before = learner["kept"].sum()
            for mode in np.flatnonzero(learner["kept"]).tolist():
                page = self._pages.array[learner["page"][mode]]
                kept = learner["kept"][mode]
                right = np.flatnonzero(~is_wrong(self.modes[mode], page["utc"][:kept]))
                page["rows"][: len(right)] = page["rows"][right]
                page["utc"][: len(right)] = page["utc"][right]
                learner["kept"][mode] = len(right)
                learner["seen"][mode] = int(learner["seen"][mode]) * len(right) // kept
            if learner["kept"].sum() < kept_before:
                regression.learn_again(self._basis, learner, self._pages.array)

    def _unlearn_waiting(self, learner: np.void, is_wrong: Callable[[str, Array], Array]) -> None:
        """The windows of a stretch that is still too short would be learnt with the next ones."""
        count = learner["stretch_length"]
        if count >= len(learner["waiting"]):
            return
        modes = learner["waiting_modes"][:count]
        is_right = np.ones(count, bool)
        for mode in set(modes.tolist()):
            is_right &= (modes != mode) | ~is_wrong(
                self.modes[mode], learner["waiting_utc"][:count]
            )
        right = np.flatnonzero(is_right)
        for name in "waiting", "waiting_modes", "waiting_utc":
            learner[name][: len(right)] = learner[name][right]
        learner["stretch_length"] = len(right)

    def _add_pages(self, lessons: Array) -> None:
        """Give a page to each mode that a learner meets for the first time."""
        pages = self._learners.array["page"]
        modes = lessons["mode"]
        is_new = (pages[lessons["slot"], modes] == 0) & (modes != UNLABELLED)
        for slot, mode in lessons[is_new][["slot", "mode"]].tolist():
            if not pages[slot, mode]:
                pages[slot, mode] = self._pages.take()

    def _restore(self, learner: np.void, stored: Stored) -> None:
        learner["weights"] = stored.weights
        learner["before"] = stored.weights
        learner["seen"] = stored.seen
        for mode in range(len(self.modes)):
            rows = stored.rows_of(mode, self._basis["scales"][0])
            if len(rows):
                page = self._pages.take()
                self._pages.array["rows"][page, : len(rows)] = rows
                self._pages.array["utc"][page, : len(rows)] = stored.utc_of(mode)
                learner["page"][mode] = page
                learner["kept"][mode] = len(rows)

    def _free_released(self) -> None:
        while self._released:
            slot = self._released.pop()
            pages = self._learners.array["page"][slot]
            self._pages.free += pages[pages > 0].tolist()
            self._learners.free.append(slot)


def _as_record(basis: Basis, modes: int, width: int) -> Array:
    anchors = basis.anchors
    record = np.zeros(1, regression.basis_type(len(basis.mean), modes, width, len(anchors)))
    record["mean"] = basis.mean
    record["projection"] = basis.projection
    record["anchors"] = [
        [*anchor.components, regression.CONSTANT, *anchor.log_probabilities] for anchor in anchors
    ]
    record["anchor_modes"] = [anchor.mode for anchor in anchors]
    record["scales"] = [regression.INPUT_SCALE] * width + [regression.LOG_SCALE] * modes
    return record
