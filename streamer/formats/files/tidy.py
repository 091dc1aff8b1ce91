"""Brings a file's chunks into seconds and m/s², deciding the units once, from its first minutes."""

import itertools
from collections.abc import Iterator

import numpy as np

from streamer.core.limits import MAX_RATE_HZ, MIN_RATE_HZ
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.extremes import bounded
from streamer.formats.files.rows import Raw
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


def in_standard_units(raws: Iterator[Raw], hints: Hints) -> Iterator[Recording]:
    opening = [next(raws)]
    while sum(len(raw.chunk.t) for raw in opening) < OPENING_SAMPLES and (raw := next(raws, None)):
        opening.append(raw)
    start = Recording.joined([raw.chunk for raw in opening]).rows(slice(OPENING_SAMPLES))
    _check_separators(start.t)
    time_unit = (
        ("s" if hints.rate else hints.time_unit) or opening[0].time_unit or _time_unit(start)
    )
    _check_stamps(seconds := Timebase(time_unit).seconds(start.t))
    unit = hints.unit or opening[0].unit or _unit(Samples(seconds, start.xyz))
    clock = start.clock or (WallClock(zone_s=0) if is_utc(start.t[0] / TICKS[time_unit]) else None)
    timebase = Timebase(time_unit)
    for chunk, _, _ in itertools.chain(opening, raws):
        with np.errstate(over="ignore"):
            xyz = chunk.xyz if unit is SI else chunk.xyz * unit.scale
        yield Recording(timebase.seconds(chunk.t), xyz, chunk.mode, clock)


def _time_unit(start: Recording) -> str:
    step = usual_step(start.t)
    if step is None:
        return "s"
    unit = guess_time_unit(step)
    if fits_a_slow_logger_too(unit, step, start.t[0]):
        rate = TICKS[unit] / step
        raise StreamerError(
            f"its time rises by {step:.4g} a row, which could be {rate:.0f} Hz, {rate / 1000:.2g} Hz (too slow) or a "
            f"count of rows: give --time-unit {unit} for the first, or --rate for the last"
        )
    return unit


def _check_separators(ticks: Array) -> None:
    """Time that goes 980, 990, 1,000 reads as falling back to 1."""
    before, now, after = (bounded(part) for part in (ticks[:-2], ticks[1:-1], ticks[2:]))
    step = now - before
    fell_back = (now < 1000) & (after >= 1) & (after < now)
    follows_on_in_thousands = (step < 100) & (1000 * after - now < 3 * step)
    if len(falls := np.flatnonzero(fell_back & follows_on_in_thousands)):
        raise StreamerError(
            f"its time goes from {now[falls[0]]:g} to {after[falls[0]]:.3f}: save it without thousands separators"
        )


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
    step, rows = float(np.median(steps[rises])), float(np.diff(rises).mean())
    if step * MIN_RATE_HZ > 1.1 and rows >= max(step * MIN_RATE_HZ, 1.5):
        raise StreamerError(
            f"its time changes only every {step:.3g} s, which is too coarse: give --rate, about {rows / step:.0f}"
        )
    if (usual_step(t) or 1) < 0.5 / MAX_RATE_HZ:
        raise StreamerError(
            f"its time rises by {step:.3g} s a row, too fast: sample at {MAX_RATE_HZ} Hz or less, "
            "take out any thousands separators, or give --rate if it counts minutes or days"
        )


def _unit(start: Samples) -> Unit:
    evidence = UnitEvidence()
    evidence.add(start)
    return evidence.unit(complete=True) or SI
