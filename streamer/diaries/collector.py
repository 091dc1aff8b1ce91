"""Makes a timeline of one recording, from its samples and what the engine gave for them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from streamer.core.limits import LABEL_GAP_S, MAX_GAP_S, TRACK_GAP_S
from streamer.core.modes import Taxonomy
from streamer.core.samples import Array
from streamer.diaries.times import Zone
from streamer.engine.engine import Output
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock, is_utc
from streamer.timeline.entries import DiaryLeg, Hole, LabelSpan, Timeline
from streamer.timeline.labels import GivenLabel, label_spans
from streamer.timeline.layers import parts_within
from streamer.timeline.spans import Span, overlaid, united, within

STRAYS = 10  # so many wrong stamps in a row are no restart


@dataclass
class _Run:
    """What was recorded until the clock went back, in the file's own time."""

    samples: Span
    clock: WallClock | None = None
    legs: list[DiaryLeg] = field(default_factory=list)
    holes: list[Hole] = field(default_factory=list)
    labels: list[LabelSpan] = field(default_factory=list)  # empty modes too

    def extent(self) -> Span | None:
        return Timeline(self.legs, self.holes).extent()

    def add_samples(self, chunk: Recording) -> None:
        self.samples.end = float(chunk.t[-1])
        self.clock = chunk.clock
        if chunk.mode is None:
            return
        for label in _label_spans(chunk):
            self._add_label(label)

    def _add_label(self, label: LabelSpan) -> None:
        """A label holds up to the next sample. Across a gap, only if that has it too."""
        last = self.labels[-1] if self.labels else LabelSpan(-math.inf, -math.inf, "")
        gap = label.start - last.end
        if last.mode == label.mode and 0 <= gap <= LABEL_GAP_S:
            last.end = label.end
            return
        if 0 <= gap <= MAX_GAP_S:
            last.end = label.start
        self.labels.append(label)


class _Placing:
    """A finder of the run that each entry of one kind belongs to. They come in order."""

    def __init__(self, runs: list[_Run]) -> None:
        self._runs = runs
        self._place = 0
        self._end = -math.inf

    def run_of(self, entry: Span) -> _Run:
        middle = (entry.start + entry.end) / 2
        went_back = middle < self._end
        for place in range(self._place + went_back, len(self._runs)):
            samples = self._runs[place].samples
            if samples.start <= middle <= samples.end:
                self._place = place
                break
        self._end = entry.end
        return self._runs[self._place]


class Collector:
    """A collector of one recording's legs, holes and labels, a chunk at a time."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._kinds = dict(zip(taxonomy.modes, taxonomy.kinds.tolist(), strict=True))
        self._runs: list[_Run] = []
        self._legs = _Placing(self._runs)
        self._holes = _Placing(self._runs)

    @property
    def clock(self) -> WallClock | None:
        return self._runs[-1].clock if self._runs else None

    @property
    def is_dated(self) -> bool:
        """Whether it says on what day it was made. A time of day alone does not."""
        return all(
            run.clock and is_utc(run.clock.at(extent.start))
            for run in self._runs
            if (extent := run.extent())
        )

    def add(self, chunk: Recording, output: Output) -> None:
        if len(chunk.t):
            self._add_samples(chunk)
        for leg in output.legs:
            kind = self._kinds[leg.mode]
            entry = DiaryLeg(leg.start, leg.end, leg.mode, kind, leg.confidence, leg.coverage, 0.0)
            self._legs.run_of(entry).legs.append(entry)
        for unusable in output.holes:
            hole = Hole(unusable.start, unusable.end, unusable.reason)
            self._holes.run_of(hole).holes.append(hole)

    def in_utc(self, zone: Zone) -> list[Timeline]:
        """One for each run of its clock. Local time with no zone is taken to be in this one."""
        runs = [run for run in self._runs if run.extent()]
        return [_in_utc(run, zone, is_repeat=run is not runs[0]) for run in runs]

    def in_own_time(self) -> list[Timeline]:
        """One for each run of its clock, each moved to follow the one before."""
        timelines = []
        end = -math.inf
        for run in self._runs:
            if extent := run.extent():
                offset = max(end + 2 * MAX_GAP_S - extent.start, 0.0)
                timelines.append(_moved(run, [(Span(-math.inf, math.inf), offset)]))
                end = extent.end + offset
        return timelines

    def _add_samples(self, chunk: Recording) -> None:
        last = self._runs[-1].samples.end if self._runs else math.inf
        restarts = _restarts(chunk.t, last)
        for first, after in pairwise(sorted({0, *restarts, len(chunk.t)})):
            if first in restarts:
                t = float(chunk.t[first])
                self._runs.append(_Run(Span(t, t)))
            self._runs[-1].add_samples(chunk.rows(slice(first, after)))


def _restarts(t: Array, last: float) -> set[int]:
    """The places where the clock goes back and stays back. `last` is the time before these."""
    padded = np.concatenate([np.full(STRAYS + 1, last), t, np.full(STRAYS, t[-1])])
    falls = np.flatnonzero(np.diff(t, prepend=last) < -MAX_GAP_S)
    stays_back = padded[falls + 2 * STRAYS + 1] < padded[falls]
    return set(falls[stays_back].tolist())


def _label_spans(chunk: Recording) -> Iterator[LabelSpan]:
    """From the first to the last of each stretch of samples with one label and no gap."""
    assert chunk.mode is not None
    ends = (chunk.mode[1:] != chunk.mode[:-1]) | (np.abs(np.diff(chunk.t)) > MAX_GAP_S)
    for first, after in pairwise([0, *(np.flatnonzero(ends) + 1), len(chunk.t)]):
        yield LabelSpan(float(chunk.t[first]), float(chunk.t[after - 1]), chunk.mode[first] or "")


def _in_utc(run: _Run, zone: Zone, is_repeat: bool) -> Timeline:
    clock = run.clock
    assert clock
    if clock.zone_s is None:
        return _moved(run, list(_local_offsets(run, clock, zone, is_repeat)))
    edges = [-math.inf, *clock.starts[1:], math.inf]
    pieces = [Span(start, end) for start, end in pairwise(edges)]
    return _moved(run, list(zip(pieces, clock.offsets, strict=True)))


def _local_offsets(
    run: _Run, clock: WallClock, zone: Zone, is_repeat: bool
) -> Iterator[tuple[Span, float]]:
    """The clocks can change only in a gap, or else the file would not be on local time."""
    tracks = united(run.legs or run.holes, across=TRACK_GAP_S)
    edges = [-math.inf, *(track.start for track in tracks[1:]), math.inf]
    for track, (start, end) in zip(tracks, pairwise(edges), strict=True):
        wall_clock = datetime.fromtimestamp(clock.at(track.start), UTC)
        utc = wall_clock.replace(tzinfo=zone, fold=int(is_repeat)).timestamp()
        yield Span(start, end), round(utc - track.start, 3)


def _moved(run: _Run, offsets: list[tuple[Span, float]]) -> Timeline:
    """Each piece of the run's time by its own offset. Where two then overlap, the later wins."""
    given = [GivenLabel(one.start, one.mode, one.end) for one in run.labels if one.mode]
    said = label_spans(given, sampled=[])
    legs: list[DiaryLeg] = []
    holes: list[Hole] = []
    labels: list[LabelSpan] = []
    for piece, offset in offsets:
        own = parts_within(run.legs, piece.start, piece.end, run.holes)
        if own:
            own[0] = replace(own[0], seam=True)
        legs = overlaid(legs, [replace(_shifted(leg, offset), offset=offset) for leg in own])
        holes = _with_piece(holes, run.holes, piece, offset)
        labels = _with_piece(labels, said, piece, offset)
    return Timeline(legs, holes, labels)


def _with_piece[Spanned: Span](
    done: list[Spanned], entries: list[Spanned], piece: Span, offset: float
) -> list[Spanned]:
    parts = within(entries, piece.start, piece.end)
    return overlaid(done, [_shifted(part, offset) for part in parts])


def _shifted[Spanned: Span](span: Spanned, offset: float) -> Spanned:
    return replace(span, start=round(span.start + offset, 3), end=round(span.end + offset, 3))
