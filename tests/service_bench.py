"""The service with no broker, on a clock that the test turns."""

import json
import tempfile
import time
from pathlib import Path

from streamer.engine.engine import Engine
from streamer.formats.hints import NO_HINTS
from streamer.model.model import Model
from streamer.service.history.historian import Historian
from streamer.service.history.teacher import Teacher
from streamer.service.service import Service
from streamer.sinks.sink import Sink
from streamer.storage.history.background import BackgroundWriter
from streamer.storage.history.reader import History

MODEL = Model.load()


class Bench(Sink):
    """A service, and the sink that keeps all that it says. Its history is written as it waits."""

    def __init__(
        self, max_devices=40, hints=NO_HINTS, sinks=(), learners=None, utc=None, read_span=None
    ):
        self.said = []
        self.legs = []
        self.revisions = []
        self.statuses = []
        self.gone = []
        self.labels = []
        self.now = 1000.0
        self.model = MODEL
        self._utc_less_now = (utc or time.time()) - self.now
        self._folder = tempfile.TemporaryDirectory()
        self.learners = learners
        self._read_span = read_span
        self._parts = max_devices, hints, sinks
        self.history = History(Path(self._folder.name))
        self._start()

    def _start(self):
        max_devices, hints, sinks = self._parts
        learners = self.learners
        self.background = BackgroundWriter(self.history.database)
        historian = Historian(self.history, self.background, self.model, "main", lambda: self.now)
        engine = Engine(self.model, max_devices, learners, sets_aside=True)
        self.teacher = Teacher(self.model, self.history, self._read_span) if learners else None
        self.service = Service(
            engine, historian, [*sinks, self], hints, teacher=self.teacher, utc_of=self.utc_of
        )
        self.service.recover(self.now)

    def utc_of(self, now):
        return now + self._utc_less_now

    def restart(self, kill=False):
        """A kill loses all that has not been written."""
        if not kill:
            self.service.close(self.now)
        self._start()

    def timeline(self, device):
        self.wait(10)
        return self.history.timeline(device)

    def revision(self, revision):
        self.revisions.append(revision)

    def predictions(self, predictions):
        self.said += predictions

    def leg(self, leg):
        self.legs.append(leg)

    def status(self, status):
        self.statuses.append(status)

    def forgotten(self, device):
        self.gone.append(device)

    def label(self, device, label):
        self.labels.append((device, label))

    def send(self, device, payloads, every=0.0):
        """With no device, as on a shared topic."""
        for payload in payloads:
            if not isinstance(payload, bytes):
                payload = json.dumps(payload).encode()
            self.now += every
            if every >= 1:
                self.background.flush()
            if device is None:
                self.service.offer_unnamed(payload, self.now)
            else:
                self.service.offer(device, payload, self.now)
            self.service.step(self.now)
            while self.service.has_work:
                self.service.step(self.now)

    def send_label(self, device, mode, t=None, **more):
        payload = json.dumps({"mode": mode, "t": t, **more}).encode()
        return self.service.offer_label(device, payload, self.now)

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.background.flush()
            self.service.step(self.now)

    def states(self, device):
        return [status.state for status in self.statuses if status.device == device]

    def current(self, device):
        return self.service.status(device, self.now)

    @property
    def stats(self):
        return self.service.stats(self.now)
