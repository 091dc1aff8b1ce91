"""Brings a file's chunks into seconds and m/s². Its first minutes decide the units."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamer.core.limits import MAX_RATE_HZ, MIN_RATE_HZ
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.files.rows import RawChunk
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.formats.units.acceleration import SI, Unit, UnitEvidence
from streamer.formats.units.timebase import (
    TICKS,
    Timebase,
    fits_a_slow_logger_too,
    guess_time_unit,
    usual_step,
)
from streamer.formats.wallclock import WallClock, is_utc

OPENING_SAMPLES = 30_000


def in_standard_units(chunks: Iterator[RawChunk], hints: Hints) -> Iterator[Recording]:
    opening = _take_opening(chunks)
    stated = opening[0]
    start = Recording.joined([raw.recording for raw in opening]).rows(slice(OPENING_SAMPLES))
    hinted_time_unit = "s" if hints.rate else hints.time_unit
    time_unit = hinted_time_unit or stated.time_unit or _time_unit(start)
    seconds = Timebase(time_unit).seconds(start.t)
    _check_stamps(seconds)
    unit = hints.unit or stated.unit or _unit(Samples(seconds, start.xyz))
    clock = start.clock
    if clock is None and is_utc(start.t[0] / TICKS[time_unit]):
        clock = WallClock(zone_s=0)

    timebase = Timebase(time_unit)
    for raw in itertools.chain(opening, chunks):
        chunk = raw.recording
        with np.errstate(over="ignore"):
            xyz = chunk.xyz if unit is SI else chunk.xyz * unit.scale
        yield Recording(timebase.seconds(chunk.t), xyz, chunk.mode, clock)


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
    if rows_needed > 1.1 and rows_per_stamp >= max(rows_needed, 1.5):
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


def _unit(start: Samples) -> Unit:
    evidence = UnitEvidence()
    evidence.add(start)
    return evidence.unit(complete=True) or SI
