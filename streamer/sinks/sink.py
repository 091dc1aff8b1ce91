"""The interface of whatever takes the service's results."""

from collections.abc import Container

from streamer.core.samples import Samples
from streamer.engine.results import Leg, ModeChange, Prediction, Revision, Status
from streamer.timeline.labels import GivenLabel


class Sink:
    """A destination for results. A subclass overrides the methods that it needs.

    All but `problems` are called on the service's thread, so none may wait.
    """

    wants_samples_of: Container[str] = ()
    """The devices for which `samples` is called."""

    def predictions(self, predictions: list[Prediction]) -> None:
        """One batch's predictions, of any devices."""

    def settled(self, change: ModeChange) -> None:
        """A mode has lasted. After a new track or a return to memory, it may be the previous."""

    def unsettled(self, device: str) -> None:
        """A known device has begun a new track, so its settled mode may no longer hold."""

    def leg(self, leg: Leg) -> None:
        """A leg has finished."""

    def revision(self, revision: Revision) -> None:
        """The legs of some past time have changed."""

    def status(self, status: Status) -> None:
        """A device's status says something new."""

    def samples(self, device: str, samples: Samples, track: int, utc_offset: float) -> None:
        """Decoded samples with no repeats, as they are judged: late ones come out of order."""

    def label(self, device: str, label: GivenLabel) -> None:
        """A label has been given, or the device has ended its track and so its label."""

    def shed(self, device: str, payload: bytes, utc_offset: float | None) -> None:
        """A message that there was no time to decode. The offset is its clock's, if known."""

    def track_ended(self, device: str) -> None:
        """The device has ended its track, or has fallen silent."""

    def reconnected(self) -> None:
        """The broker is back, and may have lost what was retained."""

    def forgotten(self, device: str) -> None:
        """The device has left the service's memory. What is stored of it stays."""

    def erase(self, device: str) -> None:
        """The device's owner has withdrawn: store no more of it. `forgotten` follows."""

    def problems(self) -> list[str]:
        """What is wrong now, a sentence each. Any thread may ask."""
        return []
