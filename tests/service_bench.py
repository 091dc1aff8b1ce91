"""The service with no broker, on a clock that the test turns."""

import json

from streamer.engine.engine import Engine
from streamer.formats.hints import NO_HINTS
from streamer.model.model import Model
from streamer.service.service import Service
from streamer.sinks.sink import Sink

MODEL = Model.load()


class Bench(Sink):
    """A service, and the sink that keeps all that it says."""

    def __init__(self, max_devices=40, hints=NO_HINTS, sinks=(), learners=None):
        self.said = []
        self.legs = []
        self.statuses = []
        self.gone = []
        self.labels = []
        self.now = 1000.0
        self.service = Service(Engine(MODEL, max_devices, learners), [*sinks, self], hints)

    def predictions(self, predictions):
        self.said += predictions

    def leg(self, leg):
        self.legs.append(leg)

    def status(self, status):
        self.statuses.append(status)

    def forgotten(self, device):
        self.gone.append(device)

    def label(self, device, mode, t, track, moved=False):
        self.labels.append((device, mode, t))

    def send(self, device, payloads, every=0.0):
        """With no device, as on a shared topic."""
        for payload in payloads:
            if not isinstance(payload, bytes):
                payload = json.dumps(payload).encode()
            self.now += every
            if device is None:
                self.service.offer_unnamed(payload, self.now)
            else:
                self.service.offer(device, payload, self.now)
            self.service.step(self.now)

    def send_label(self, device, mode, t=None):
        payload = json.dumps({"mode": mode, "t": t}).encode()
        return self.service.offer_label(device, payload, self.now)

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.service.step(self.now)

    def states(self, device):
        return [status.state for status in self.statuses if status.device == device]

    def current(self, device):
        return self.service.status(device, self.now)

    @property
    def stats(self):
        return self.service.stats(self.now)
