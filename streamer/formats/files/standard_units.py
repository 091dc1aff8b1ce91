"""Brings a file's chunks into seconds and m/s². Its first minutes decide the units."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamer.core.limits import MAX_GRAVITY, MAX_RATE_HZ, MIN_GRAVITY, MIN_RATE_HZ
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.files.rows import RawChunk
from streamer.formats.files.streams import check_unmixed
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.formats.shared_stamps import Spreader, spread
from streamer.formats.units.acceleration import IN_G, SI, Unit, UnitEvidence
from streamer.formats.units.timebase import (
    TICKS,
    Timebase,
    fits_a_slow_logger_too,
    guess_time_unit,
    usual_step,
)
from streamer.formats.wallclock import WallClock, is_utc

OPENING_SAMPLES = 30_000
SHARED_SHARE = 0.01  # of rows with the stamp before; fewer are not worth spreading
TOO_COARSE_S = 59
MAY_BE_IN_G = 0.35, 1.4  # the usual length of the mean


def in_standard_units(chunks: Iterator[RawChunk], hints: Hints) -> Iterator[Recording]:
    opening = _take_opening(chunks)
    stated = opening[0]
    start = Recording.joined([raw.recording for raw in opening]).rows(slice(OPENING_SAMPLES))
    check_unmixed(start.xyz)
    hinted_time_unit = "s" if hints.rate else hints.time_unit
    time_unit = hinted_time_unit or stated.time_unit or _time_unit(start)
    seconds = Timebase(time_unit).seconds(start.t)
    _check_stamps(seconds)
    shares_stamps = _shares_stamps(seconds)
    if shares_stamps:
        seconds = spread(seconds, start.xyz)
    unit = hints.unit or stated.unit or _unit(Samples(seconds, start.xyz), stated.linear)
    if stated.linear:
        _check_gravity(Samples(seconds, start.xyz), unit, stated.linear)
    clock = start.clock
    if clock is None and is_utc(start.t[0] / TICKS[time_unit]):
        clock = WallClock(zone_s=0)
    if hints.started:
        clock = WallClock.showing(hints.started, seconds.item(0))

    timebase = Timebase(time_unit)

    def converted(raw: RawChunk) -> Recording:
        chunk = raw.recording
        with np.errstate(over="ignore"):
            xyz = chunk.xyz if unit is SI else chunk.xyz * unit.scale
        return Recording(timebase.seconds(chunk.t), xyz, chunk.mode, clock)

    recordings = map(converted, itertools.chain(opening, chunks))
    for chunk in recordings:
        if shares_stamps or _shares_stamps(chunk.t):
            yield from _spread_out(itertools.chain([chunk], recordings))
            return
        yield chunk


def _shares_stamps(t: Array) -> bool:
    return bool(np.count_nonzero(t[1:] == t[:-1]) > SHARED_SHARE * len(t))


def _spread_out(chunks: Iterator[Recording]) -> Iterator[Recording]:
    spreader = Spreader()
    for chunk in chunks:
        labels = () if chunk.mode is None else (chunk.mode,)
        t, xyz, *mode = spreader.add(chunk.t, chunk.xyz, *labels)
        if len(t):
            yield Recording(t, xyz, next(iter(mode), None), chunk.clock)
    if rest := spreader.release():
        t, xyz, *mode = rest
        yield Recording(t, xyz, next(iter(mode), None), chunk.clock)


def _take_opening(chunks: Iterator[RawChunk]) -> list[RawChunk]:
    opening = []
    samples = 0
    for raw in chunks:
        opening.append(raw)
        samples += len(raw.recording.t)
        if samples >= OPENING_SAMPLES:
            break
    return opening


def _time_unit(start: Recording) -> str:
    step = usual_step(start.t)
    if step is None:
        return "s"
    unit = guess_time_unit(step)
    if fits_a_slow_logger_too(unit, step, start.t[0]):
        rate = TICKS[unit] / step
        raise StreamerError(
            f"its time rises by {step:.4g} a row, which could be {rate:.0f} Hz, "
            f"{rate / 1000:.2g} Hz (too slow) or a count of rows: "
            f"give --time-unit {unit} for the first, or --rate for the last"
        )
    return unit


def _check_stamps(t: Array) -> None:
    """The engine would blame the sampling for what is wrong with the stamps."""
    steps = np.diff(t)
    if len(steps) < MIN_RATE_HZ:
        return
    if not steps.any():
        raise StreamerError(
            "its time stands still, as when a spreadsheet has rounded it: give --rate"
        )
    rises = np.flatnonzero(steps > 0)
    if len(rises) < 2:
        return
    step = float(np.median(steps[rises]))
    rows_per_stamp = float(np.diff(rises).mean())
    rows_needed = step * MIN_RATE_HZ
    if step > TOO_COARSE_S and rows_per_stamp >= rows_needed:
        raise StreamerError(
            f"its time changes only every {step:.3g} s, which is too coarse: "
            f"give --rate, about {rows_per_stamp / step:.0f}"
        )
    mean_step = usual_step(t)
    if mean_step and mean_step < 0.5 / MAX_RATE_HZ:
        raise StreamerError(
            f"its time rises by {step:.3g} s a row, too fast: sample at {MAX_RATE_HZ} Hz or less, "
            "take out any thousands separators, or give --rate if it counts minutes or days"
        )


def _unit(start: Samples, linear: str) -> Unit:
    """Samples that fit no unit go on as they are, unless the unit is the likely cause."""
    evidence = UnitEvidence()
    evidence.add(start)
    unit = evidence.unit(complete=not linear)
    if unit in (SI, IN_G) or len(evidence) < 2:
        return unit or SI
    if unit and evidence.is_close_to(unit):
        return unit
    length = evidence.usual_length
    if length > MAX_GRAVITY:
        raise StreamerError(
            f"gravity is about {length:.0f} in its samples, which fits no usual unit: "
            "give --unit with the sensor's counts in one g"
        )
    if MAY_BE_IN_G[0] < length < MAY_BE_IN_G[1] and not linear:
        raise StreamerError(
            f"its samples average {length:.2f}, so they are in g or have no gravity: "
            "give --unit g, or record acceleration with gravity"
        )
    return SI


def _check_gravity(start: Samples, unit: Unit, column: str) -> None:
    """ROS's linear acceleration has gravity, and Android's has none."""
    evidence = UnitEvidence()
    evidence.add(start)
    length = float(np.linalg.norm(bounded(start.xyz).mean(axis=0, dtype=float)))
    if len(evidence):
        length = evidence.usual_length
    if length * float(unit.scale) < MIN_GRAVITY:
        raise StreamerError(f"there is no gravity in {column[:60]!r}: record acceleration with g")
