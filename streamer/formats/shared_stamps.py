"""Gives each of the samples that share a stamp a time of its own.

A logger may stamp in whole seconds, or once for a pack or a batch. The samples of such a group are
spread evenly from its stamp to the next. Before a gap, and where the next stamp has not come, they
are spread at the usual step, so a late group gets the times that it would have had in order.

    stamps   0    0    0    3    3    3    30   30   30
    times    0    1    2    3    4    5    30   31   32

A sample that was sent twice gets the same time twice, and so stays a repeat.
"""

import numpy as np

from streamer.core.samples import Array
from streamer.formats.extremes import bounded

MAX_HELD_ROWS = 100_000  # beyond which the clock stands still
GROUPS_TO_JUDGE = 4
GROUPS_REMEMBERED = 32
LONGEST_STEP = 1.5  # times the usual one, beyond which there is a gap
FULL_SHARE = 0.9  # of the usual size, below which the first group began before its first sample

Rows = tuple[Array, ...]  # the stamps in any unit, xyz, and any other columns


class Spreader:
    """The spreading of one logger's stamps, chunk by chunk, oldest first.

    Where stamps are shared, it holds back the last group, which the next chunk may add to.

    >>> spreader = Spreader()
    >>> ticks, xyz = spreader.add(np.repeat([0.0, 2, 4, 6], 2), np.arange(24).reshape(8, 3))
    >>> ticks.tolist(), spreader.release()[0].tolist()
    ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [6.0, 7.0])
    """

    def __init__(self) -> None:
        self.held = 0  # rows
        self._parts: list[Rows] = []
        self._given = 0  # rows at the start of the parts, which only say where a group began
        self._last_tick = np.nan
        self._is_shared = False
        self._stamps = np.empty(0)  # of the latest groups
        self._sizes = np.empty(0)

    def add(self, ticks: Array, xyz: Array, *others: Array) -> Rows:
        """The rows whose times are known now, which may be none."""
        rows = ticks, xyz, *others
        if not len(ticks):
            return rows
        goes_on = ticks.item(0) == self._last_tick
        self._last_tick = ticks.item(-1)
        if not (self._is_shared or self.held or goes_on or has_shared_stamps(ticks)):
            self._parts = [rows]
            self._given = len(ticks)
            return rows
        if not self.held:
            self._keep_given(ticks.item(0))
        self._parts.append(rows)
        self.held += len(ticks)
        if self.held > MAX_HELD_ROWS and (ticks[-MAX_HELD_ROWS:] == self._last_tick).all():
            return self._spread(everything=True)
        if goes_on and self._is_shared and (ticks == self._last_tick).all():
            return tuple(column[:0] for column in rows)
        return self._spread(everything=False)

    def release(self) -> Rows | None:
        """All that is held, at the end or after a silence. With no step known, it is unchanged."""
        return self._spread(everything=True) if self.held else None

    @property
    def knows_step(self) -> bool:
        """Whether two different stamps have come."""
        stamps = np.concatenate([self._stamps, *(part[0] for part in self._parts)])
        return bool(len(stamps) and stamps.min() < stamps.max())

    def _keep_given(self, tick: float) -> None:
        """Of the rows that were given, keep those of the group that may go on."""
        self._given = 0
        if self._parts:
            (given,) = self._parts
            same = given[0][-MAX_HELD_ROWS:] == tick
            self._parts = [tuple(column[-MAX_HELD_ROWS:][same] for column in given)]
            self._given = int(same.sum())

    def _spread(self, everything: bool) -> Rows:
        rows = tuple(map(np.concatenate, zip(*self._parts, strict=True)))
        ticks = bounded(rows[0].astype(float))
        starts, group = _groups(ticks)
        stamps = ticks[starts]
        place, sizes = _places(group, rows[1], self._sizes)
        self._is_shared = bool(np.append(self._sizes[-GROUPS_TO_JUDGE:], sizes).max() > 1)
        complete = len(stamps)
        if self._is_shared and not everything:
            complete = self._complete(stamps)
        is_done = group < complete
        is_new = np.arange(len(ticks)) >= self._given
        if complete:
            ticks = rows[0] + self._offsets(stamps, sizes, complete, group, place)
        kept = ~is_done if complete < len(stamps) else group == group[-1]
        self._parts = [tuple(column[kept] for column in rows)]
        self._given = int((kept & (is_done | ~is_new)).sum())
        self.held = int((is_new & ~is_done).sum())
        return tuple(column[is_done & is_new] for column in (ticks, *rows[1:]))

    def _complete(self, stamps: Array) -> int:
        """How many of these groups can have their times."""
        if len(self._stamps) + len(stamps) < GROUPS_TO_JUDGE:
            return 0
        ends_late = len(stamps) > 1 and stamps[-1] < stamps[-2]
        return len(stamps) - 1 - int(ends_late)

    def _offsets(
        self, stamps: Array, sizes: Array, complete: int, group: Array, place: Array
    ) -> Array:
        """Each row's time after its stamp."""
        is_first = not len(self._stamps)
        all_stamps = np.append(self._stamps, stamps)
        all_sizes = np.append(self._sizes, sizes)
        remembered = slice(len(self._stamps) + complete)
        self._stamps = all_stamps[remembered][-GROUPS_REMEMBERED:]
        self._sizes = all_sizes[remembered][-GROUPS_REMEMBERED:]
        usual = _usual_step(all_stamps, all_sizes)
        spans = np.diff(stamps, append=np.inf)
        follows = (spans > 0) & (spans <= LONGEST_STEP * usual * sizes)
        steps = np.where(follows, spans / sizes, usual)
        leads = np.zeros(len(stamps))
        usual_size = _middle(all_sizes)
        is_partial = sizes[0] < FULL_SHARE * usual_size
        if is_first and is_partial and 0 < spans[0] <= LONGEST_STEP * usual * usual_size:
            steps[0] = min(usual, spans[0] / sizes[0])
            leads[0] = spans[0] - sizes[0] * steps[0]
        return leads[group] + place * steps[group]


def has_shared_stamps(ticks: Array) -> bool:
    return 1 in (ticks[1:] == ticks[:-1]).tobytes()  # quicker than `any` on a few samples


def spread(ticks: Array, xyz: Array) -> Array:
    """The times of a whole recording's rows."""
    spreader = Spreader()
    parts = [spreader.add(ticks, xyz, np.arange(len(ticks))), spreader.release()]
    times = np.empty(len(ticks))
    for part in filter(None, parts):
        times[part[2]] = part[0]
    return times


def _groups(ticks: Array) -> tuple[Array, Array]:
    """Each group's first row, and each row's group. One stray stamp does not cut a group in two."""
    begins = np.append(True, ticks[1:] != ticks[:-1])
    starts = np.flatnonzero(begins)
    resumes = np.zeros(len(starts), bool)
    resumes[2:] = ticks[starts[2:]] == ticks[starts[:-2]]
    numbers = np.where(resumes, 0, np.cumsum(~resumes) - 1)
    for every_other in numbers[::2], numbers[1::2]:
        np.maximum.accumulate(every_other, out=every_other)
    return starts[~resumes], numbers[np.cumsum(begins) - 1]


def _places(group: Array, xyz: Array, earlier_sizes: Array) -> tuple[Array, Array]:
    """Each row's place in its group, and each group's size, without repeats.

    A sensor at rest gives equal samples too. So they are repeats only where the group is nearer to
    the usual size without them.
    """
    rows = np.arange(len(group))
    original = _first_equal(group, xyz)
    counts = np.bincount(group)
    distinct = np.bincount(group[original == rows])
    likely = np.where(counts % distinct == 0, distinct, counts)
    usual = _middle(np.append(earlier_sizes, likely))
    has_repeats = np.abs(distinct - usual) < np.abs(counts - usual)
    original = np.where(has_repeats[group], original, rows)
    sizes = np.where(has_repeats, distinct, counts)
    counted = rows[original == rows]
    counted = counted[np.argsort(group[counted], kind="stable")]
    place = np.empty(len(rows))
    place[counted] = np.arange(len(counted)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place[original], sizes


def _first_equal(group: Array, xyz: Array) -> Array:
    """For each row, the first row of its group with the same sample."""
    order = np.lexsort((*xyz.T, group))
    ordered = xyz[order]
    differs = (ordered[1:] != ordered[:-1]).any(axis=1) | (np.diff(group[order]) != 0)
    begins = np.append(True, differs)
    first = np.empty(len(order), int)
    first[order] = order[begins][np.cumsum(begins) - 1]
    return first


def _usual_step(stamps: Array, sizes: Array) -> float:
    """Between two samples, whatever order the groups came in. It is 0 if nothing tells it."""
    order = np.argsort(stamps, kind="stable")
    steps = np.diff(stamps[order]) / sizes[order][:-1]
    steps = steps[steps > 0]
    return _middle(steps) if len(steps) else 0.0


def _middle(values: Array) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
