"""Looks at exports that were made at the same time, which may be two people's in one folder."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from streamer.core.limits import MAX_GAP_S
from streamer.core.modes import STILL
from streamer.errors import StreamerError
from streamer.storage.recordings.layout import is_samples_part
from streamer.timeline.entries import DiaryLeg, Timeline
from streamer.timeline.spans import within

# Of one person's two files, which may differ at the edges of legs and in waits.
LONGEST_DISAGREEMENT_S = 60.0
MOST_DISAGREEMENT = 0.25  # of the time in which either shows travel

log = logging.getLogger(__name__)


class TwoPeopleError(StreamerError):
    """Recordings under one name that cannot be one person's."""


class _Export(NamedTuple):
    path: Path
    legs: Sequence[DiaryLeg]


def check_one_person(device: str, dated: dict[Path, list[Timeline]]) -> None:
    """Raises TwoPeopleError if two show different travel at the same time."""
    warning = ""
    for first, second in _overlapping(dated):
        both = f"{first.path} and {second.path}"
        if _disagree(first.legs, second.legs):
            raise TwoPeopleError(
                f"{both} show different travel at the same time, so they cannot both be "
                f"{device}'s: for two people give --person file, or else leave one out"
            )
        warning = warning or f"{both} overlap, and both count as {device}"
    if warning:
        log.warning("%s: for two people, give --person file.", warning)


def _overlapping(dated: dict[Path, list[Timeline]]) -> Iterator[tuple[_Export, _Export]]:
    exports = [
        _Export(path, run.legs)
        for path, runs in dated.items()
        for run in runs
        if run.legs and not is_samples_part(path)
    ]
    unfinished: list[_Export] = []
    for export in sorted(exports, key=lambda one: one.legs[0].start):
        start = export.legs[0].start
        unfinished = [one for one in unfinished if start < one.legs[-1].end - MAX_GAP_S]
        yield from ((one, export) for one in unfinished if one.path != export.path)
        unfinished.append(export)


def _disagree(legs: Sequence[DiaryLeg], others: Sequence[DiaryLeg]) -> bool:
    """The model may confuse two vehicles, but hardly rest, walking and riding."""
    travel_s = 0.0
    different_s = 0.0
    for leg in legs:
        for other in within(others, leg.start, leg.end):
            if other.kind != leg.kind:
                different_s += other.seconds
            if other.kind != STILL or leg.kind != STILL:
                travel_s += other.seconds
    return different_s > max(LONGEST_DISAGREEMENT_S, MOST_DISAGREEMENT * travel_s)
