"""Turns whatever devices send into runs of strictly rising time.

A run here is neither the mode nor the command. It is the consecutive samples of one device, in one
batch, that its clock has accepted with no gap among them. A segment is one run or several.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from streamer.core.candidate import (
    CANDIDATE,
    MEMORY_S,
    OPENING_S,
    PATIENCE_S,
    Verdict,
    fingerprint,
    judge,
    recalled,
    remember,
    vote,
)
from streamer.core.health import Condition
from streamer.core.jit import Record, inlined, kernel
from streamer.core.limits import HOLE_S, MAX_ACCELERATION, MAX_GAP_S, TRACK_GAP_S
from streamer.core.pending import Pool, append, release, set_aside
from streamer.core.samples import Array, Batch

LONE_CANDIDATES_TO_REFUSE = 3

CLOCK = np.dtype(
    [
        ("track", "i8"),  # only ever rises, also when the row passes to another device
        ("started", "i8"),
        ("ended", "i8"),
        ("severed", "i8"),  # the later stages have lost its last samples, as if at a gap
        ("opened", "f8"),  # the first time since the clock last restarted
        ("last", "f8"),
        ("doubted_before", "f8"),  # a jump ahead to an earlier time than this is set aside
        ("second", "f8"),  # `last`, rounded down
        ("lone", "i8"),  # candidates in a row that were only a sample or two between gaps
        ("marks", "f4", MEMORY_S),  # a fingerprint of each second's first sample; NaN in a hole
        ("marked_since", "f8"),
        ("opening_marks", "f4", OPENING_S),
    ],
    align=True,
)
RUN = np.dtype(
    [
        ("row", "i8"),
        ("track", "i8"),
        ("segment", "i8"),
        ("opening", "i8"),
        ("restarted", "i8"),  # its time has nothing to do with the samples before it
        ("start", "i8"),
        ("end", "i8"),
        ("before", "f8"),
    ],
    align=True,
)


class Opening(IntEnum):
    """The way that a run (consecutive accepted samples) relates to the samples before it."""

    CONTINUES = 0
    AFTER_GAP = 1
    NEW_TRACK = 2
    ENDS_TRACK = 3  # a new track, while the last was still open


class Runs(NamedTuple):
    """The accepted samples of a batch, cut into runs: one device's samples with no gap.

    Each RUN record covers `t[start:end]`. Its `before` is the time of the device's previous sample.
    """

    runs: Array
    t: Array
    xyz: Array


class Clocks:
    """The clock of every device, which accepts each sample, drops it or leaves it pending."""

    def __init__(self, health: Array, sets_aside: bool = False) -> None:
        """With `sets_aside`, what is out of order is not dropped but left to the caller."""
        self.health = health
        self.state = np.zeros(len(health), CLOCK)
        self._candidates = np.zeros(len(health), CANDIDATE)
        self.pool = Pool(sets_aside)

    @property
    def brief_memory(self) -> list[Array]:
        """What `resume` can use beyond its arguments."""
        return [self.state["track"], self.state["ended"], self.state["opening_marks"]]

    @property
    def pending(self) -> int:
        """The samples that are neither used nor dropped yet."""
        return self.pool.reserve(0)

    def admit(self, batch: Batch) -> Runs:
        """The samples that can now be used, which may include some that were pending."""
        most = self.pool.reserve(len(batch.t))
        runs = np.empty(len(batch.t) + 1, RUN)
        t = np.empty(most)
        xyz = np.empty((most, 3), np.float32)
        count = _admit(
            self.state,
            self._candidates,
            self.health,
            self.pool.state,
            self.pool.nodes,
            *batch,
            runs,
            t,
            xyz,
        )
        return Runs(runs[1 : count + 1], t, xyz)  # without the sentinel

    def end(self, row: int) -> None:
        """End the track. The clock is remembered, so that a late redelivery is still known."""
        self.dismiss(row)
        self.state["ended"][row] = True
        if self.health["condition"][row] < Condition.TOO_SLOW:
            self.health["condition"][row] = Condition.ENDED

    def restart(self, row: int) -> None:
        """End the track, and believe whatever time comes next."""
        self.end(row)
        self.state["started"][row] = False

    def resume(self, row: int, opened: float, last: float, knows_opening: bool) -> None:
        """Carry on a clock of which no more is known than this."""
        clock = self.state[row]
        clock["track"] = max(clock["track"], 1)
        clock["started"] = True
        clock["severed"] = True
        clock["opened"] = opened
        clock["last"] = last
        clock["second"] = np.floor(last)
        clock["marked_since"] = last
        if not knows_opening:
            clock["opening_marks"] = np.inf

    def dismiss(self, row: int) -> None:
        """Wait no longer for the pending samples to prove themselves."""
        _dismiss_row(
            self.state, self._candidates, self.health, self.pool.state, self.pool.nodes, row
        )

    def pending_count(self, row: int) -> int:
        return self._candidates["length"].item(row)

    def pending_of(self, row: int) -> Array:
        """A copy of the nodes of the device's pending samples."""
        return self.pool.read(self._candidates, row)

    def newest(self, row: int) -> float:
        """The time of the newest sample, pending ones included. Between tracks, that is -inf."""
        clock = self.state[row]
        candidate = self._candidates[row]
        if clock["ended"] or not clock["started"]:
            return -np.inf
        if candidate["length"] > 1 and 0 < candidate["last"] - clock["last"] <= TRACK_GAP_S:
            return float(candidate["last"])
        return float(clock["last"])

    def count(self, row: int, counter: str, samples: int) -> None:
        """Count samples that the caller used or dropped."""
        self.health["received"][row] += samples
        self.health[counter][row] += samples

    def forget(self, row: int) -> None:
        self.restart(row)
        self.health[row] = 0


@kernel
def _admit(
    clocks: Array,
    candidates: Array,
    healths: Array,
    pools: Array,
    nodes: Array,
    rows: Array,
    sizes: Array,
    t: Array,
    xyz: Array,
    runs: Array,
    out_t: Array,
    out_xyz: Array,
) -> int:
    """Returns the number of runs, which fill `runs` from its second record on."""
    pool = pools[0]
    # A sentinel, so that there is always a previous run.
    runs[0].row = -1
    runs[0].end = 0
    count = 0
    end = 0
    for message in range(len(rows)):
        row = rows[message]
        start = end
        end = start + sizes[message]
        clock = clocks[row]
        candidate = candidates[row]
        health = healths[row]
        health.received += end - start
        candidate.row = row
        for i in range(start, end):
            now = t[i]
            x = xyz[i, 0]
            y = xyz[i, 1]
            z = xyz[i, 2]
            if not (abs(now) < np.inf and abs(x) + abs(y) + abs(z) <= MAX_ACCELERATION):
                health.invalid += 1
            elif not clock.started or 0 < now - clock.last <= MAX_GAP_S:
                if candidate.active and not _may_reach(candidate, now):
                    _dismiss(clock, candidate, health, pool, nodes)
                if runs[count].row != row or clock.ended or not clock.started:
                    count = _open(clock, health, runs, count, row, now)
                _accept(clock, health, runs[count], out_t, out_xyz, now, x, y, z)
            elif _contest(clock, candidate, health, pool, nodes, now, x, y, z):
                count = _open(clock, health, runs, count, row, nodes[candidate.head].t)
                _follow(clock, candidate, health, pool, nodes, runs[count], out_t, out_xyz)
    return count


@kernel
def _may_reach(candidate: Record, now: float) -> bool:
    """Whether the candidate lies so little ahead that it may have overtaken this sample."""
    return now < candidate.first < candidate.since + PATIENCE_S


@kernel
def _follow(
    clock: Record,
    candidate: Record,
    health: Record,
    pool: Record,
    nodes: Array,
    run: Record,
    t: Array,
    xyz: Array,
) -> None:
    """Accept the candidate's pending samples."""
    index = candidate.head
    for _ in range(candidate.length):
        node = nodes[index]
        _accept(clock, health, run, t, xyz, node.t, node.x, node.y, node.z)
        index = node.next
    release(pool, nodes, candidate)
    candidate.active = False


@kernel
def _open(clock: Record, health: Record, runs: Array, count: int, row: int, now: float) -> int:
    """Begin a run with the sample at `now`. Returns the new number of runs."""
    run = runs[count + 1]
    step = now - clock.last
    run.row = row
    run.before = clock.last
    run.opening = Opening.CONTINUES.value
    run.start = runs[count].end
    run.end = run.start
    restarted = not clock.started or step <= 0
    run.restarted = restarted
    if restarted or clock.ended or step > TRACK_GAP_S:
        was_open = clock.started > 0 and not clock.ended
        run.opening = Opening.ENDS_TRACK.value if was_open else Opening.NEW_TRACK.value
        if restarted and was_open:
            health.restarts += 1
        clock.track += 1
    elif step > MAX_GAP_S or clock.severed:
        run.opening = Opening.AFTER_GAP.value
        health.gaps += 1
    if run.opening != Opening.CONTINUES.value:
        health.segment += 1
        if clock.ended or health.condition == Condition.LIVE.value:
            health.condition = Condition.WARMING_UP.value
    if restarted:
        clock.opened = now
        clock.last = now
        clock.doubted_before = -np.inf  # that was a time on the old clock
        clock.second = -np.inf
        clock.marked_since = now
        for second in range(OPENING_S):
            clock.opening_marks[second] = np.nan
    run.track = clock.track
    run.segment = health.segment
    clock.started = True
    clock.ended = False
    clock.severed = False
    clock.lone = 0
    return count + 1


@inlined
@kernel
def _accept(
    clock: Record,
    health: Record,
    run: Record,
    t: Array,
    xyz: Array,
    now: float,
    x: float,
    y: float,
    z: float,
) -> None:
    """Add a sample to the run, and remember it if it is the first in its second."""
    if now - clock.second >= 1:
        mark = fingerprint(now, x, y, z)
        if now - clock.last > HOLE_S:  # the second's true first sample may yet come
            mark = np.float32(np.nan)
        remember(clock, np.floor(now), mark)
    clock.last = now
    t[run.end] = now
    xyz[run.end, 0] = x
    xyz[run.end, 1] = y
    xyz[run.end, 2] = z
    run.end += 1
    health.used += 1


@kernel
def _contest(
    clock: Record,
    candidate: Record,
    health: Record,
    pool: Record,
    nodes: Array,
    now: float,
    x: float,
    y: float,
    z: float,
) -> bool:
    """Take a sample that does not follow the clock. True if the candidate has now won."""
    if candidate.active and candidate.first <= now <= candidate.last:
        health.duplicate += 1
        return False
    if not (candidate.active and 0 < now - candidate.last <= MAX_GAP_S):
        if now == clock.last:
            health.duplicate += 1
            return False
        _count_lone(clock, candidate, health, now)
        _dismiss(clock, candidate, health, pool, nodes)
        _begin_candidate(clock, candidate, now)
        if recalled(clock, np.floor(now)) == fingerprint(now, x, y, z):
            candidate.same = 1
    elif np.floor(now) > candidate.last:
        vote(clock, candidate, np.floor(now), fingerprint(now, x, y, z))
    candidate.last = now
    append(pool, nodes, candidate, now, x, y, z)
    verdict = judge(clock, candidate, pool.sets_aside > 0)
    if verdict == Verdict.DROP or now == clock.last:
        _drop_pending(clock, candidate, health, pool, nodes)
    return verdict == Verdict.FOLLOW and candidate.length > 0


@kernel
def _count_lone(clock: Record, candidate: Record, health: Record, now: float) -> None:
    """Refuse a device whose samples are so far apart that each looks like a new candidate."""
    few = 0 < candidate.length <= PATIENCE_S
    rising = clock.last == candidate.since < candidate.last < now
    if few and rising:
        clock.lone += 1
    else:
        clock.lone = 0
    if clock.lone >= LONE_CANDIDATES_TO_REFUSE:
        health.condition = Condition.TOO_SLOW.value
        health.fault = health.condition
        health.rate = candidate.length / (now - candidate.first)


@kernel
def _begin_candidate(clock: Record, candidate: Record, now: float) -> None:
    candidate.active = True
    candidate.first = now
    candidate.since = clock.last
    candidate.same = 0
    candidate.other = 0
    candidate.in_hole = 0


@kernel
def _drop_pending(
    clock: Record, candidate: Record, health: Record, pool: Record, nodes: Array
) -> None:
    repeated = candidate.same > 0 or candidate.last == clock.last
    if pool.sets_aside:
        health.received -= candidate.length  # the caller counts them once it has judged them
        differs = candidate.other > candidate.same
        set_aside(pool, nodes, candidate, clock.track, repeated, differs)
    elif candidate.first > candidate.since:
        health.isolated += candidate.length
    elif repeated:
        health.duplicate += candidate.length
    else:
        health.late += candidate.length
    release(pool, nodes, candidate)


@kernel
def _dismiss(clock: Record, candidate: Record, health: Record, pool: Record, nodes: Array) -> None:
    _drop_pending(clock, candidate, health, pool, nodes)
    candidate.active = False


@kernel
def _dismiss_row(
    clocks: Array, candidates: Array, healths: Array, pools: Array, nodes: Array, row: int
) -> None:
    _dismiss(clocks[row], candidates[row], healths[row], pools[0], nodes)
