"""Puts runs of accepted samples on the 100 Hz grid, and hands them on in blocks of equal length.

The grid starts at the first sample after each gap. Samples that lie on it pass through unchanged.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamer.core.clock import Opening, Runs
from streamer.core.interpolate import MASK, REACH, RING, RING_FIELDS, cubic, low_pass
from streamer.core.jit import Record, inlined, kernel
from streamer.core.limits import GRID_HZ, HOLE_S, MAX_GAP_S
from streamer.core.samples import Array

SNAP = 1e-3  # grid steps; epoch timestamps are rounded to about 2e-5
FAST_SPACING = GRID_HZ / 110  # closer samples than this can alias, so they are filtered
RATE_MEMORY = 5 * GRID_HZ  # grid steps
RECENT_STEPS = 16  # between samples; their spacing decides whether to filter
CHANGES_SEEN = 4  # in each block, to tell the sensor's resolution
# Later stages work on this much at a time, to stay in the CPU's cache.
CHUNK_SAMPLES = 48 * GRID_HZ

GRID = np.dtype(
    [
        ("origin", "f8"),
        ("made", "i8"),  # grid points since the origin
        ("filled", "i8"),  # of them, in the unfinished block
        ("left", "i8"),  # the last sample at or before the next grid point
        ("steps", "f8"),  # decaying sums that give the sample rate
        ("span", "f8"),
        ("missing", "f8"),  # seconds with no samples, in the unfinished block
        ("taken_before", "i8"),  # the unfinished block
        *RING_FIELDS,
    ],
    align=True,
)
BLOCK = np.dtype(
    [
        ("row", "i8"),
        ("track", "i8"),
        ("segment", "i8"),
        ("index", "i8"),  # blocks before this one in its segment
        ("t", "f8"),  # its end
        ("rate", "f8"),
        ("samples", "i8"),  # that it was made from
        ("finest", "f8"),  # the smallest change between its last few samples, apart from none
        ("missing", "f8"),  # its seconds with no samples; for a window, all of its track's so far
        ("hole", "f8"),  # for a window: the seconds with no usable one just before its start
        ("fault", "i8"),  # the refusal that made that hole, or 0
        ("window", "i8"),  # the number, within the chunk, of the window that ends here, or -1
    ],
    align=True,
)


class Blocks(NamedTuple):
    """A chunk of blocks: equal lengths of samples on the grid, from any devices."""

    info: Array  # BLOCK records, in each device's order
    xyz: Array  # (blocks, 3, block length)


class Resampler:
    """The grid of every device, with the samples that do not yet fill a block."""

    def __init__(self, capacity: int, block: int) -> None:
        self.grids = np.zeros(capacity, GRID)
        self._unfinished = np.zeros((capacity, 3, block), np.float32)
        self._chunk = max(CHUNK_SAMPLES // block, 1)
        # The two samples that a grid point waits for can each be a whole gap away.
        room = self._chunk + int(3 * MAX_GAP_S * GRID_HZ) // block + 1
        self._info = np.zeros(room, BLOCK)
        self._xyz = np.zeros((room, 3, block), np.float32)

    @property
    def memory(self) -> list[Array]:
        return [self.grids, self._unfinished]

    def blocks(self, runs: Runs) -> Iterator[Blocks]:
        """The blocks that these runs complete, in chunks. Each chunk is overwritten by the next."""
        run = 0
        sample = 0
        while run < len(runs.runs):
            run, sample, count = _resample(
                self.grids, self._unfinished, *runs, run, sample, self._chunk, self._info, self._xyz
            )
            if count:
                yield Blocks(self._info[:count], self._xyz[:count])


@kernel
def _resample(
    grids: Array,
    unfinished: Array,
    runs: Array,
    t: Array,
    xyz: Array,
    first_run: int,
    first_sample: int,
    chunk: int,
    info: Array,
    out: Array,
) -> tuple[int, int, int]:
    """Fill one chunk. Returns the run and the sample to go on from, and the number of blocks."""
    count = 0
    for number in range(first_run, len(runs)):
        run = runs[number]
        grid = grids[run.row]
        block = unfinished[run.row]
        for i in range(max(run.start, first_sample), run.end):
            if count >= chunk:
                return number, i, count
            if i == run.start and run.opening != Opening.CONTINUES.value:
                _start(grid, t[i])
            now = (t[i] - grid.origin) * GRID_HZ
            _take(grid, now, xyz[i, 0], xyz[i, 1], xyz[i, 2])
            while grid.made <= now + SNAP:
                if not _make_point(grid, now, block):
                    break
                if grid.filled == block.shape[1]:
                    _finish_block(grid, run, block, info[count], out[count])
                    count += 1
    return len(runs), 0, count


@kernel
def _start(grid: Record, now: float) -> None:
    """Begin a segment, with the grid's origin at `now`."""
    grid.missing = 0.0
    grid.taken_before = 0
    grid.origin = now
    grid.steps = 0.0
    grid.span = 0.0
    grid.taken = 0
    grid.made = 0
    grid.filled = 0
    grid.left = 0


@kernel
def _take(grid: Record, now: float, x: float, y: float, z: float) -> None:
    """Put a sample in the ring. `now` is in grid steps."""
    if grid.taken:
        step = now - grid.times[(grid.taken - 1) & MASK]
        if step <= 0:  # too close to tell apart, seen from the origin
            return
        grid.steps += 1
        grid.span += step
        if step > HOLE_S * GRID_HZ:
            grid.missing += step / GRID_HZ
    slot = grid.taken & MASK
    grid.times[slot] = now
    grid.values[slot, 0] = x
    grid.values[slot, 1] = y
    grid.values[slot, 2] = z
    grid.taken += 1


@inlined
@kernel
def _make_point(grid: Record, now: float, block: Array) -> bool:
    """Add the next grid point to the block, unless it needs a sample that has not come yet."""
    point = float(grid.made)
    newest = grid.taken - 1
    left = max(grid.left, newest - RING + 2)
    while left < newest and grid.times[(left + 1) & MASK] <= point + SNAP:
        left += 1
    grid.left = left
    recent = min(newest, RECENT_STEPS)
    if now - grid.times[(newest - recent) & MASK] < recent * FAST_SPACING:
        if now < point + REACH - SNAP:
            return False
        x, y, z = low_pass(grid, left, point)
    elif point - grid.times[left & MASK] <= SNAP:
        x = grid.values[left & MASK, 0]
        y = grid.values[left & MASK, 1]
        z = grid.values[left & MASK, 2]
    elif left + 2 <= newest:
        x, y, z = cubic(grid, left, point)
    else:
        return False
    block[0, grid.filled] = x
    block[1, grid.filled] = y
    block[2, grid.filled] = z
    grid.made += 1
    grid.filled += 1
    return True


@kernel
def _finish_block(grid: Record, run: Record, block: Array, info: Record, out: Array) -> None:
    length = block.shape[1]
    for axis in range(3):
        for i in range(length):
            out[axis, i] = block[axis, i]
    info.row = run.row
    info.track = run.track
    info.segment = run.segment
    info.index = grid.made // length - 1
    info.t = grid.origin + grid.made / GRID_HZ
    info.missing = grid.missing
    info.samples = grid.taken - grid.taken_before
    info.finest = _finest_change(grid)
    grid.missing = 0.0
    grid.taken_before = grid.taken
    info.rate = GRID_HZ * grid.steps / grid.span
    keep = RATE_MEMORY / (RATE_MEMORY + length)
    grid.steps *= keep
    grid.span *= keep
    grid.filled = 0


@kernel
def _finest_change(grid: Record) -> float:
    finest = np.inf
    for sample in range(max(grid.taken - CHANGES_SEEN, 1), grid.taken):
        for axis in range(3):
            before = grid.values[(sample - 1) & MASK, axis]
            change = abs(grid.values[sample & MASK, axis] - before)
            if 0 < change < finest:
                finest = change
    return finest
