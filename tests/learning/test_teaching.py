"""Labels that are given afterwards teach the learner from recorded samples."""

import numpy as np
import pytest

from streamer.core.samples import Samples
from streamer.learning.learner import InMemory
from streamer.replay.simulation import simulate
from tests.service.days import UTC, batches
from tests.service_bench import MODEL, Bench

TRIP = simulate([("walk", 60), ("car", 540)], seed=1).xyz


class Classroom(Bench):
    """A service that has served a trip. Its teacher works only when the test says so."""

    def __init__(self, monkeypatch, taps=()):
        self._tasks = []
        self.on_read = lambda: None
        monkeypatch.setattr("streamer.service.history.teacher.WRITTEN_S", 0)
        monkeypatch.setattr("streamer.service.history.teacher.ThreadPoolExecutor", lambda *_: self)
        learners = InMemory(MODEL.description)
        super().__init__(1, learners=learners, utc=UTC + 600, read_span=self._read)
        for start, mode in taps:
            self.say(mode, start)
        self.send("p", [one.payload for one in batches(TRIP, UTC, [600])])
        self.wait(10)

    def submit(self, *task):
        self._tasks.append(task)

    def _read(self, _, start, end):
        self.on_read()
        # As in a recording, the windows do not end just where the live ones did.
        t = UTC + np.arange(len(TRIP)) / 100
        is_wanted = (t >= max(start, UTC + 0.3)) & (t < end)
        yield from Samples(t[is_wanted], TRIP[is_wanted]).chunks(6000)

    def say(self, mode, start, end=None):
        self.send_label("p", mode, utc=UTC + start, until_utc=end and UTC + end)

    def teach(self):
        self.wait(2)
        while self._tasks:
            work, *arguments = self._tasks.pop(0)
            work(*arguments)
        while self.service.has_work:
            self.service.step(self.now)

    def correct(self, mode, start, end=None):
        self.say(mode, start, end)
        self.teach()

    @property
    def learner(self):
        return self.learners.open("p", create=True)


@pytest.mark.parametrize(("end", "windows"), [(160, 95), (560, 495), (None, 535)])
@pytest.mark.parametrize("restart", [False, True])
def test_a_repeated_correction_leaves_no_mark(monkeypatch, end, windows, restart):
    bench = Classroom(monkeypatch)
    bench.correct("walk", 0, 60)
    bench.correct("bus", 60, end)
    assert bench.learner.learnt == {"walk": 55, "bus": windows}
    once = bench.learner.stored
    if restart:
        bench.restart()
    bench.correct("walk", 0, 60)
    bench.correct("bus", 60, end)
    assert bench.learner.stored == once


@pytest.mark.parametrize("span", [(0, None), (60, None), (10, 50), (100, 200)])
def test_a_tap_that_is_repeated_or_confirmed_leaves_no_mark(monkeypatch, span):
    bench = Classroom(monkeypatch, taps=[(0, "walk"), (60, "bus")])
    live = bench.learner.stored
    bench.correct("walk" if span[0] < 60 else "bus", *span)
    assert bench.learner.stored == live


@pytest.mark.parametrize(("first", "second"), [(100, 160), (400, 560)])
def test_a_longer_correction_teaches_only_what_it_adds(monkeypatch, first, second):
    bench = Classroom(monkeypatch)
    bench.correct("bus", 60, first)
    bench.correct("bus", 60, second)
    assert bench.learner.learnt == {"bus": second - 60 - 5}


def test_a_correction_teaches_again_what_was_unlearnt_or_reset(monkeypatch):
    bench = Classroom(monkeypatch)
    for mode in "bus", "car", "bus":
        bench.correct(mode, 60, 160)
        assert bench.learner.learnt == {mode: 95}
    bench.service.reset_learner("p")
    bench.correct("bus", 60, 160)
    assert bench.learner.learnt == {"bus": 95}


@pytest.mark.parametrize("is_being_read", [False, True], ids=["waiting", "being read"])
@pytest.mark.parametrize("forgets", [False, True], ids=["reset", "forget"])
def test_no_lesson_from_before_a_reset_reaches_the_new_learner(monkeypatch, is_being_read, forgets):
    bench = Classroom(monkeypatch)

    def begin_anew():
        if forgets:
            bench.service.erase("p", bench.now)
            bench.send("p", [one.payload for one in batches(TRIP[:1000], UTC + 600, [10])])
        else:
            bench.service.reset_learner("p")
        bench.say("walk", 700)  # which gives it a learner again

    bench.say("bus", 60, 160)
    if is_being_read:
        bench.on_read = begin_anew
    else:
        begin_anew()
    bench.teach()
    assert bench.learner.learnt == {}


def test_a_correction_that_is_given_again_just_after_a_reset_is_learnt(monkeypatch):
    bench = Classroom(monkeypatch)
    bench.say("bus", 60, 160)
    bench.service.reset_learner("p")
    bench.correct("bus", 60, 160)
    assert bench.learner.learnt == {"bus": 95}
