"""What stands between a viewer and the devices, so that their latest results may be old."""

from collections.abc import Callable, Mapping

# Travellers read these too, so they name no worker.
_NOT_THE_PHONE = "the fault is in the service, not in the phone"
BROKER_LOST = f"the broker cannot be reached: {_NOT_THE_PHONE}"
WORKER_LOST = f"its worker is not running: {_NOT_THE_PHONE}"
WORKER_AWAITED = "waiting for its worker to answer"


class Outages:
    """The reasons that devices cannot be heard. One thread replaces the fields; any may read."""

    def __init__(self) -> None:
        self.has_broker: Callable[[], bool] = lambda: True
        self.has_no_worker = False
        self.by_worker: Mapping[str | None, str] = {}

    @property
    def of_all(self) -> str:
        """The reason that holds for every device behind the broker, if there is one."""
        if not self.has_broker():
            return BROKER_LOST
        return WORKER_LOST if self.has_no_worker else ""

    def of(self, worker: str | None) -> str:
        """The reason for a device of this worker, or "" if it can be heard."""
        return self.of_all or self.by_worker.get(worker, "")
