"""Whatever takes the service's results."""

from collections.abc import Container, Sequence

from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction, Status


class Outlet:
    """Every method is called on the service's thread, so none may wait."""

    tapped: Container[str] = ()
    """The devices whose samples this wants."""

    def predictions(self, predictions: list[Prediction]) -> None: ...
    def leg(self, leg: Leg) -> None: ...
    def status(self, status: Status) -> None: ...
    def samples(self, device: str, samples: Samples, trip: int, utc_offset: float) -> None: ...
    def label(self, device: str, mode: str, t: float | None, trip: int, moved: bool = False) -> None:
        """If `moved`, it was given before under the previous trip, and that was wrong."""

    def trip_ended(self, device: str) -> None: ...
    def reconnected(self) -> None: ...
    def forgotten(self, device: str, erased: bool) -> None:
        """The device has long been idle or, if `erased`, its owner has withdrawn."""


class Outlets(Outlet):
    def __init__(self, outlets: Sequence[Outlet]) -> None:
        self.all = list(outlets)

    def predictions(self, predictions: list[Prediction]) -> None:
        for outlet in self.all:
            outlet.predictions(predictions)

    def leg(self, leg: Leg) -> None:
        for outlet in self.all:
            outlet.leg(leg)

    def status(self, status: Status) -> None:
        for outlet in self.all:
            outlet.status(status)

    def label(self, device: str, mode: str, t: float | None, trip: int, moved: bool = False) -> None:
        for outlet in self.all:
            outlet.label(device, mode, t, trip, moved)

    def trip_ended(self, device: str) -> None:
        for outlet in self.all:
            outlet.trip_ended(device)

    def forgotten(self, device: str, erased: bool) -> None:
        for outlet in self.all:
            outlet.forgotten(device, erased)
