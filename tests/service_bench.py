"""The service with no broker, on a clock that the test turns."""

import json

from streamer.engine.engine import Engine
from streamer.formats.hints import NO_HINTS
from streamer.model.model import Model
from streamer.service.service import Service
from streamer.sinks.sink import Sink

MODEL = Model.load()


class Bench(Sink):
    def __init__(self, max_devices=40, hints=NO_HINTS, sinks=(), learners=None):
        self.said, self.legs, self.statuses, self.gone, self.labels, self.now = (
            [],
            [],
            [],
            [],
            [],
            1000.0,
        )
        self.predictions, self.leg, self.status = (
            self.said.extend,
            self.legs.append,
            self.statuses.append,
        )
        self.service = Service(Engine(MODEL, max_devices, learners), [self, *sinks], hints)

    def forgotten(self, device):
        self.gone.append(device)

    def label(self, device, mode, t, trip, moved=False):
        self.labels.append((device, mode, t))

    def send(self, device, payloads, every=0.0):
        for payload in payloads:
            self.now += every
            self.service.offer(
                device,
                payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
                self.now,
            )
            self.service.step(self.now)

    def send_label(self, device, mode, t=None):
        return self.service.offer_label(
            device, json.dumps({"mode": mode, "t": t}).encode(), self.now
        )

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.service.step(self.now)

    def states(self, device):
        return [status.state for status in self.statuses if status.device == device]

    def current(self, device):
        return self.service.registry.status(self.service.registry[device], self.now)
