"""Why a whole message was not used."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    """The kind of a rejection. The values are the labels in the metrics."""

    MALFORMED = "malformed"
    OVERSIZED = "oversized"
    NON_FINITE = "non-finite"
    BAD_LABEL = "bad label"
    BAD_ID = "bad id"
    FULL = "device refused"
    WITHDRAWN = "withdrawn"
    SHED = "shed"
    NO_BROKER = "no broker"

    @property
    def is_temporary(self) -> bool:
        """Whether the same message may be taken later."""
        return self in (Reason.FULL, Reason.SHED, Reason.NO_BROKER)


class Rejection(NamedTuple):
    """The answer to a message that was not used. The text names the cause and the fix."""

    reason: Reason
    text: str


OVERSIZED = Rejection(Reason.OVERSIZED, "it is larger than 4 MiB: send shorter batches")
NON_FINITE = Rejection(Reason.NON_FINITE, "it holds only NaN or impossible numbers")
SHED = Rejection(Reason.SHED, "the service is overloaded: send less, or add a worker")
WITHDRAWN = Rejection(
    Reason.WITHDRAWN, "this device was withdrawn, and is refused until it is paired again"
)
NO_BROKER = Rejection(Reason.NO_BROKER, "the broker cannot be reached")
