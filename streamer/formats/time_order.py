"""Puts rows in time order, and keeps apart the tracks of a clock that started again.

A file's rows are cut into sweeps, in each of which time moves forwards. A sweep begins a new track
if it has other samples for times that the track has already, or if it looks like a reboot:

    sweeps in the file           read as
    0-60, 120-180, 60-120        one track, 0-180
    0-60, 30-90 (the same rows)  one track, 0-90
    0-60, 30-90 (other rows)     two tracks
    5000-5600, 2-300             two tracks
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S, MIN_RATE_HZ, TRACK_GAP_S
from streamer.core.samples import Array
from streamer.formats.units.timebase import TICKS, WRAP, guess_time_unit, usual_step, wraps_in

JITTER_S = 0.1  # a shorter step back is only stamps that were swapped
SECONDS_TO_RESTART = 3  # with other samples than the track has
JUST_BOOTED_S = 300.0
ORDERLY_SHARE = 0.9  # of steps that go the same way
ROWS_TO_JUDGE = 30_000
BLOCK_ROWS = 2**18  # at a time, so that what is worked out for each row takes little memory


class _Sweep(NamedTuple):
    """Consecutive rows in which time moves forwards, as stretches with no gap."""

    start: int  # its first row
    firsts: Array  # the time at which each stretch begins
    lasts: Array


def is_in_order(ticks: Array) -> bool:
    """Whether time never goes back, except where a 32-bit counter starts again."""
    falls = ticks[1:] < ticks[:-1]
    return not falls.any() or bool((wraps_in(ticks)[falls] > 0).all())


def time_order(ticks: Array, xyz: Array, time_unit: str | None = None) -> Array:
    """The numbers of the rows, track after track and by time within each.

    Repeated rows are left out, and so is a wild stamp, which is far from all others.

    >>> time_order(np.array([0.02, 0.0, 0.01, 0.0, 9e9, 0.03]), np.ones((6, 3))).tolist()
    [1, 2, 0, 5]
    """
    if len(ticks) < 2:
        return np.arange(len(ticks))
    rises = np.count_nonzero(ticks[1:] > ticks[:-1])
    falls = np.count_nonzero(ticks[1:] < ticks[:-1])
    orderly = bool(max(rises, falls) >= ORDERLY_SHARE * (rises + falls))
    if orderly and falls > rises:
        return len(ticks) - 1 - time_order(ticks[::-1], xyz[::-1], time_unit)
    t = _rough_seconds(ticks, time_unit, orderly)
    bounds = [0, *_restarts(t, xyz), len(t)]
    tracks = [
        start + _track_order(t[start:end], xyz[start:end])
        for start, end in itertools.pairwise(bounds)
    ]
    return np.concatenate(tracks)


def _rough_seconds(ticks: Array, time_unit: str | None, orderly: bool) -> Array:
    if time_unit is None:
        step = usual_step((ticks if orderly else np.unique(ticks))[:ROWS_TO_JUDGE])
        time_unit = guess_time_unit(step) if step else "s"
    if time_unit == "s":
        return ticks
    # Among shuffled rows, any step may look like a wrap.
    if orderly and np.median(ticks[:: len(ticks) // ROWS_TO_JUDGE + 1]) < WRAP:
        ticks = ticks + WRAP * np.append(0, wraps_in(ticks)).cumsum()
    return ticks / TICKS[time_unit]


def _track_order(t: Array, xyz: Array) -> Array:
    order = np.argsort(t, kind="stable")
    keep = np.ones(len(order), bool)
    for start in range(0, len(order), BLOCK_ROWS):
        before = max(start - 1, 0)
        rows = order[before : start + BLOCK_ROWS + 1]
        unwanted = _repeats(t, xyz, rows) | _alone(t[rows])
        keep[start : start + BLOCK_ROWS] = ~unwanted[start - before :][:BLOCK_ROWS]
    return order[keep] if keep.any() else order


def _repeats(t: Array, xyz: Array, rows: Array) -> Array:
    """Which of these rows are the same as the one before."""
    repeats = np.diff(t[rows], prepend=np.nan) == 0
    places = np.flatnonzero(repeats)
    repeats[places] = (xyz[rows[places]] == xyz[rows[places - 1]]).all(axis=1)
    return repeats


def _alone(t: Array) -> Array:
    gaps = np.diff(t, prepend=-np.inf, append=np.inf) > TRACK_GAP_S
    return gaps[:-1] & gaps[1:]


def _restarts(t: Array, xyz: Array) -> list[int]:
    """The rows at which the clock starts again."""
    breaks, ticked = _breaks_and_new_seconds(t)
    sweeps = _sweeps(t, breaks)
    if len(sweeps) < 2:
        return []
    rows_by_sweep = np.split(ticked, np.searchsorted(ticked, [one.start for one in sweeps[1:]]))
    tracks: list[list[_Sweep]] = [[]]
    known: dict[float, bytes] = {}
    for sweep, rows in zip(sweeps, rows_by_sweep, strict=True):
        seconds = np.floor(t[rows]).tolist()
        samples = dict(zip(seconds, map(np.ndarray.tobytes, xyz[rows]), strict=True))
        if _contradicts(samples, known):
            tracks.append([])
            known = {}
        tracks[-1].append(sweep)
        known |= samples
    overlaps = [track[0].start for track in tracks[1:]]
    reboots = [start for track in tracks for start in _reboots(track)]
    return sorted(overlaps + reboots)


def _breaks_and_new_seconds(t: Array) -> tuple[Array, Array]:
    """The rows that do not follow on, and those that follow on into a new second."""
    breaks = []
    new_seconds = []
    for start in range(0, len(t), BLOCK_ROWS):
        block = t[start : start + BLOCK_ROWS + 1]
        steps = np.diff(block)
        follows = (steps >= -JITTER_S) & (steps <= MAX_GAP_S)
        breaks.append(start + 1 + np.flatnonzero(~follows))
        new_seconds.append(start + 1 + np.flatnonzero(follows & (np.diff(np.floor(block)) > 0)))
    return np.concatenate(breaks), np.concatenate(new_seconds)


def _sweeps(t: Array, breaks: Array) -> list[_Sweep]:
    """Stretches of a few rows, such as a wild stamp, say nothing of the clock."""
    bounds = np.concatenate([[0], breaks, [len(t)]])
    long = np.flatnonzero(np.diff(bounds) >= MIN_RATE_HZ)
    if not len(long):
        return []
    starts = bounds[long]
    firsts = t[starts]
    lasts = t[bounds[long + 1] - 1]
    turns = 1 + np.flatnonzero(firsts[1:] < lasts[:-1] - JITTER_S)
    return [
        _Sweep(int(starts[low]), firsts[low:high], lasts[low:high])
        for low, high in itertools.pairwise([0, *turns, len(starts)])
    ]


def _contradicts(samples: dict[float, bytes], known: dict[float, bytes]) -> bool:
    """Each has the first sample of every second."""
    agrees = [known[second] == sample for second, sample in samples.items() if second in known]
    other = agrees.count(False)
    return other >= SECONDS_TO_RESTART and other > agrees.count(True)


def _reboots(track: list[_Sweep]) -> Iterator[int]:
    """Where a sweep starts near zero, and neither it nor a later one leads up to the earlier."""
    earliest = np.minimum.accumulate([sweep.firsts[0] for sweep in track])
    earliest_later = np.inf
    for place in range(len(track) - 1, 0, -1):
        sweep = track[place]
        before = earliest[place - 1]
        lasts = sweep.lasts[sweep.firsts < before]
        is_apart = len(lasts) and lasts.max() < before - TRACK_GAP_S and earliest_later >= before
        if is_apart and 0 <= sweep.firsts[0] < JUST_BOOTED_S:
            yield sweep.start
            earliest_later = np.inf
        else:
            earliest_later = min(earliest_later, sweep.firsts[0])
