"""Judges a candidate: a stretch of samples that does not follow on from its device's clock.

    clock   0 1 2 3 4 5 . . . . 10 11 12
    candidate       2 3 4                         the same samples again: a redelivery, dropped
    candidate               6 7 8                 inside a hole: late, dropped
    candidate       2 3 4 5                       other samples at old times: the clock restarted
    candidate                                 50  ahead: a gap if it lasts, a wild timestamp if not

A candidate is pending until it has lasted `PATIENCE_S`, which is less than a window takes to fill,
so the wait delays no prediction. If the clock carries on meanwhile, the candidate is dropped.
"""

import math
from enum import IntEnum

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.limits import MAX_GAP_S, MAX_RATE_HZ
from streamer.core.pending import CHAIN_FIELDS

PATIENCE_S = 3.0
# Longer than a broker's redelivery of 20 one-second messages in flight.
LONG_PATIENCE_S = 30.0
MEMORY_S = 512
MAX_PENDING = int(1.1 * LONG_PATIENCE_S * MAX_RATE_HZ)

CANDIDATE = np.dtype(
    [
        *CHAIN_FIELDS,
        ("active", "i8"),
        ("first", "f8"),
        ("last", "f8"),
        ("since", "f8"),  # the clock's time when the candidate appeared
        # How many of its seconds open with the remembered sample, with another, or fall in a hole.
        ("same", "i8"),
        ("other", "i8"),
        ("in_hole", "i8"),
    ],
    align=True,
)


class Verdict(IntEnum):
    """What the clock should do about a candidate."""

    WAIT = 0
    DROP = 1
    FOLLOW = 2


@kernel
def fingerprint(t: float, x: float, y: float, z: float) -> np.float32:
    """One number that tells a sample from another at the same time."""
    return np.float32(t - np.floor(t) + x + 3.1 * y + 7.3 * z)


@kernel
def slot_of(second: float) -> int:
    """Where a clock's `marks` keep the fingerprint of this second."""
    return int(second % MEMORY_S)


@kernel
def vote(clock: Record, candidate: Record, second: float, mark: np.float32) -> None:
    """Compare the candidate's first sample in `second` with the one that the clock remembers."""
    in_clocks_past = clock.opened < second <= clock.last
    if in_clocks_past and clock.second - second < MEMORY_S:
        remembered = clock.marks[slot_of(second)]
        if math.isnan(remembered):
            candidate.in_hole += 1
        elif remembered == mark:
            candidate.same += 1
        else:
            candidate.other += 1


@kernel
def judge(clock: Record, candidate: Record) -> Verdict:
    lasted = candidate.last - candidate.first
    if 0 < candidate.first - clock.last <= MAX_GAP_S:
        return Verdict.FOLLOW  # it had only overtaken an earlier message
    if candidate.length >= MAX_PENDING:
        if candidate.same > candidate.other:
            return Verdict.DROP
        return Verdict.FOLLOW
    if lasted < PATIENCE_S:
        return Verdict.WAIT
    if candidate.same + candidate.in_hole <= candidate.other:
        return Verdict.FOLLOW
    # Only a copy that starts where the clock started can be the same recording played again.
    if candidate.same and candidate.first > clock.opened:
        return Verdict.DROP
    if clock.ended or lasted >= LONG_PATIENCE_S:
        return Verdict.FOLLOW
    return Verdict.WAIT
