"""What operators see of the service."""

from typing import NamedTuple

from streamer.service.rejection import Reason


class Stats(NamedTuple):
    """The service's counts since its start, and its levels now."""

    samples_received: int
    samples_used: int
    samples_pending: int
    samples_dropped: dict[str, int]  # by reason
    gaps: int
    clock_restarts: int
    predictions: int
    rejected: dict[Reason, int]  # messages
    devices: int
    devices_shed: int
    lag_s: float
    problems: list[str]
