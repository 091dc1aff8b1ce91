"""Keeps a prediction that went out just before a kill from going out again."""

from streamer.engine.output import Output
from streamer.engine.results import Prediction
from streamer.service.device import Device
from streamer.service.history.diarist import MOST_BEHIND_S
from streamer.service.registry import Registry

SLACK_S = 1.5  # for the sweep and the write that were still to come


class Echoes:
    """The devices that carry on from a checkpoint, which is a little older than the kill.

    One that then sends old samples again will also send those that were classified after it.
    """

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._said_until: dict[str, tuple[float, float]] = {}  # surely, and perhaps
        self._resending: set[str] = set()

    @property
    def is_watching(self) -> bool:
        return bool(self._said_until)

    def watch(self, device: Device, last: float) -> None:
        self._said_until[device.name] = last, last + MOST_BEHIND_S + SLACK_S

    def new_predictions(self, output: Output) -> list[Prediction]:
        for part in output.set_aside:
            name = self._registry.at(part.row).name
            if name in self._said_until:
                self._resending.add(name)
        said = self._said_until
        return [one for one in output.predictions if one.device not in said or self._is_new(one)]

    def forget(self, device: Device) -> None:
        self._said_until.pop(device.name, None)
        self._resending.discard(device.name)

    def _is_new(self, prediction: Prediction) -> bool:
        surely, perhaps = self._said_until[prediction.device]
        if prediction.device in self._resending and surely < prediction.t <= perhaps:
            return False
        self.forget(self._registry.named(prediction.device))
        return True
