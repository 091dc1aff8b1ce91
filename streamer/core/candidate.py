"""Judges a candidate: a stretch of samples that does not follow on from its device's clock.

    clock   0 1 2 3 4 5 . . . . 10 11 12
    candidate       2 3 4                         the same samples again: a redelivery, dropped
    candidate               6 7 8                 inside a hole: late
    candidate       2 3 4 5                       other samples at old times: the clock restarted
    candidate                                 50  ahead: a gap if it lasts, a wild timestamp if not

A candidate is pending until it has lasted `PATIENCE_S`, which is less than a window takes to fill,
so the wait delays no prediction. If the clock carries on meanwhile, the candidate is dropped.
A live service has such samples set aside. It knows more than the clock does: when they arrived,
and where the older holes are.
"""

import math
from enum import IntEnum

import numpy as np

from streamer.core.jit import Record, kernel
from streamer.core.limits import EARLIEST_UTC, LATEST_UTC, MAX_GAP_S, MAX_RATE_HZ, TRACK_GAP_S
from streamer.core.pending import CHAIN_FIELDS

PATIENCE_S = 3.0
# Longer than a broker's redelivery of 20 one-second messages in flight.
LONG_PATIENCE_S = 30.0
MEMORY_S = 512
OPENING_S = 32  # also remembered, since a clock that restarts comes by here again
MAX_PENDING = int(1.1 * LONG_PATIENCE_S * MAX_RATE_HZ)

CANDIDATE = np.dtype(
    [
        *CHAIN_FIELDS,
        ("row", "i8"),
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
def remember(clock: Record, second: float, mark: np.float32) -> None:
    """Keep the fingerprint of the first sample in a second that the clock has just reached."""
    for skipped in range(1, int(min(second - clock.second, MEMORY_S))):
        clock.marks[slot_of(second - skipped)] = np.nan
    clock.marks[slot_of(second)] = mark
    since_opening = second - np.floor(clock.opened)
    if since_opening < OPENING_S:
        clock.opening_marks[int(since_opening)] = mark
    clock.second = second


@kernel
def recalled(clock: Record, second: float) -> np.float32:
    """That second's fingerprint: NaN in a hole, and infinite if the clock does not know."""
    since_opening = second - np.floor(clock.opened)
    if since_opening < 0 or second > clock.last:
        return np.float32(np.inf)
    if since_opening < OPENING_S:
        return clock.opening_marks[int(since_opening)]
    if second > clock.marked_since and clock.second - second < MEMORY_S:
        return clock.marks[slot_of(second)]
    return np.float32(np.inf)


@kernel
def vote(clock: Record, candidate: Record, second: float, mark: np.float32) -> None:
    """Compare the candidate's first sample in `second` with the one that the clock remembers."""
    remembered = recalled(clock, second)
    if math.isnan(remembered):
        candidate.in_hole += 1
    elif remembered == mark:
        candidate.same += 1
    elif math.isfinite(remembered) and second > clock.opened:
        candidate.other += 1


@kernel
def judge(clock: Record, candidate: Record, sets_aside: bool) -> Verdict:
    if 0 < candidate.first - clock.last <= MAX_GAP_S:
        return Verdict.FOLLOW  # it had only overtaken an earlier message
    if candidate.first <= clock.last and _is_surely_old(clock, candidate, sets_aside):
        return Verdict.DROP
    lasted = candidate.last - candidate.first
    if lasted < PATIENCE_S and candidate.length < MAX_PENDING:
        return Verdict.WAIT
    if sets_aside and clock.last < candidate.first < clock.doubted_before:
        return Verdict.DROP
    if candidate.first > clock.last or candidate.other > candidate.same + candidate.in_hole:
        return Verdict.FOLLOW
    if candidate.same:  # from where the clock started, so it may be a recording played again
        if clock.ended or lasted >= LONG_PATIENCE_S:
            return Verdict.FOLLOW
        return Verdict.WAIT if candidate.length < MAX_PENDING else Verdict.DROP
    if candidate.in_hole:
        return Verdict.DROP
    is_utc = EARLIEST_UTC <= candidate.first < LATEST_UTC
    is_another_recording = clock.ended and candidate.first < clock.opened and not is_utc
    return Verdict.DROP if sets_aside and not is_another_recording else Verdict.FOLLOW


@kernel
def _is_surely_old(clock: Record, candidate: Record, sets_aside: bool) -> bool:
    """Whether there is no need to wait and see if the clock has restarted."""
    if candidate.same > candidate.other:
        return candidate.first > clock.opened or (sets_aside and not clock.ended)
    if clock.ended or not EARLIEST_UTC <= candidate.first <= clock.last < LATEST_UTC:
        return False
    # UTC does not restart. If it has been set back a little, it will soon have caught up.
    return sets_aside or clock.last - candidate.first <= TRACK_GAP_S
