"""Reads a recording folder back, as labelled samples in time order.

A recording is a capture, with all others that overlap it or follow on from it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.recording import Recording
from streamer.formats.wallclock import WallClock
from streamer.storage.recordings import layout
from streamer.storage.recordings.clocks import Passage, Placed, passages
from streamer.storage.recordings.index import SAME_OFFSET_S
from streamer.storage.recordings.layout import FORMAT, MARKER
from streamer.storage.recordings.merging import merged
from streamer.storage.recordings.parts import Part, PieceReader
from streamer.storage.recordings.survey import (
    Survey,
    remembered_survey,
    survey_capture,
    survey_device,
)
from streamer.versioned import Versioned, decode_versioned

_NOTHING_RECORDED = "no samples have been recorded in it: send some to `streamer run --record`"


class StoredRecording(NamedTuple):
    """A recording that was found on disk."""

    device: str
    path: Path  # for `read_recorded`: its first part or, if it has several captures, only a name


def check_format(folder: Path) -> int:
    marker = folder / MARKER
    fix = f'it should hold {{"format": {FORMAT}}}'
    return decode_versioned(marker.read_bytes(), Versioned, FORMAT, marker, fix).format


def recordings_in(folder: Path) -> list[StoredRecording] | None:
    """The recordings under a recording folder, a device's or a day's. None for other paths."""
    depth = _depth(folder)
    if depth is None:
        return None
    folders = [folder] if depth else _device_folders(folder)
    return [recording for one in folders for recording in _recordings_of_device(one)]


def is_recorded(path: Path) -> bool:
    if layout.is_joined(path):
        return bool(_depth(path.parent))
    return _depth(path) is not None or layout.is_samples_part(path)


def read_recorded(path: Path) -> Iterator[Recording]:
    """All of one device under a folder, a stored recording, or a capture from this part on."""
    path = path.resolve()
    if path.is_dir():
        survey, pieces = _whole_folder(path)
    elif layout.is_joined(path):
        survey, pieces = _joined_captures(path)
    else:
        survey, pieces = _one_capture(path)
    clock = None
    has_samples = False
    with PieceReader() as reader:
        for passage in passages(pieces):
            clock = _extended(clock, passage)
            for rows in merged(passage, reader, survey.track_labels):
                survey.logged_labels.lay_over(rows.mode, rows.utc)
                has_samples = True
                yield Recording(rows.t, rows.xyz, rows.mode, clock)
    if not has_samples:
        raise StreamerError("it has no samples")


def read_span(folder: Path, device: str, start_utc: float, end_utc: float) -> Iterator[Samples]:
    """The device's samples from one time to just before another, with `t` in UTC and rising.

    It is safe on any thread, and beside a running recorder, whose last half second it may lack.
    """
    home = layout.device_folder(folder.resolve(), device)
    if not home.is_dir():
        return
    survey = survey_device(home, will_be_read=False)
    pieces = [one for one in survey.pieces if one.utc.start < end_utc and one.utc.end >= start_utc]
    reached = -math.inf
    with PieceReader() as reader:
        for passage in passages(pieces):
            for rows in merged(passage, reader, None):
                wanted = (start_utc <= rows.utc) & (rows.utc < end_utc)
                wanted &= rows.utc > np.maximum.accumulate(np.append(reached, rows.utc[:-1]))
                reached = max(reached, rows.utc.max())
                if wanted.any():
                    yield Samples(rows.utc[wanted], rows.xyz[wanted])


def _depth(folder: Path) -> int | None:
    """How far it lies inside a recording folder."""
    if not folder.is_dir():
        return None
    resolved = folder.resolve()
    for depth, above in enumerate([resolved, *resolved.parents][: layout.PART_DEPTH]):
        if layout.is_recording_folder(above):
            check_format(above)
            return depth
    return None


def _home_of(folder: Path) -> Path:
    """The folder is a device's or a day's."""
    return folder if layout.is_recording_folder(folder.parent) else folder.parent


def _device_folders(folder: Path) -> list[Path]:
    """Those that hold samples."""
    homes = filter(_is_device_folder, layout.subfolders(folder))
    return [home for home in homes if layout.samples_parts(layout.subfolders(home))]


def _is_device_folder(folder: Path) -> bool:
    return layout.id_file(folder).is_file()


def _recordings_of_device(folder: Path) -> list[StoredRecording]:
    resolved = folder.resolve()
    survey = survey_device(_home_of(resolved))

    def as_given(part: Part) -> Path:
        return folder / part.path.relative_to(resolved)

    # A damaged part is listed too, so that whoever reads it is told.
    paths = [as_given(part) for part in survey.damaged if part.path.is_relative_to(resolved)]
    for name, pieces in survey.recordings_in(resolved).items():
        if all(placed.part.capture == name for placed in pieces):
            paths.append(as_given(min(pieces, key=lambda placed: placed.arrival).part))
        else:
            paths.append(layout.joined_path(folder, name))
    if not paths:
        return []
    device = layout.id_file(survey.home).read_text("utf-8", "replace")
    return [StoredRecording(device, path) for path in paths]


def _whole_folder(folder: Path) -> tuple[Survey, list[Placed]]:
    if layout.is_recording_folder(folder):
        homes = _device_folders(folder)
        if not homes:
            raise StreamerError(_NOTHING_RECORDED)
        if len(homes) > 1:
            raise StreamerError(f"it holds {len(homes)} devices: give one's folder")
        folder = homes[0]
    survey = survey_device(_home_of(folder))
    _require_sound(part for part in survey.damaged if part.path.is_relative_to(folder))
    pieces = survey.pieces_in(folder)
    if not pieces:
        raise StreamerError(_NOTHING_RECORDED)
    return survey, pieces


def _joined_captures(path: Path) -> tuple[Survey, list[Placed]]:
    def choose(survey: Survey) -> list[Placed]:
        return survey.recordings_in(path.parent).get(layout.capture_of(path), [])

    return _chosen(_home_of(path.parent), choose)


def _one_capture(first_part: Path) -> tuple[Survey, list[Placed]]:
    check_format(layout.recording_folder_of(first_part))
    capture = layout.capture_of(first_part)
    day = layout.day_of(first_part)

    def choose(survey: Survey) -> list[Placed]:
        pieces = survey.by_capture.get(capture, [])
        return [placed for placed in pieces if layout.day_of(placed.part.path) >= day]

    home = layout.device_folder_of(first_part)
    if remembered_survey(home) or layout.label_log(home).exists():
        survey, pieces = _chosen(home, choose)
    else:  # nothing in the other captures bears on it
        survey = survey_capture(first_part)
        pieces = choose(survey)
    _require_sound(part for part in survey.damaged if part.path == first_part)
    if not pieces:
        first_part.stat()  # a missing file gets the usual words
    return survey, pieces


def _chosen(home: Path, choose: Callable[[Survey], list[Placed]]) -> tuple[Survey, list[Placed]]:
    survey = remembered_survey(home)
    if not (survey and choose(survey) and survey.is_current(choose(survey))):
        survey = survey_device(home)
    return survey, choose(survey)


def _require_sound(damaged: Iterable[Part]) -> None:
    for part in damaged:
        raise StreamerError(part.damage)


def _extended(clock: WallClock | None, passage: Passage) -> WallClock:
    """The clock, with a piece for each new offset in the passage."""
    offsets = dict(zip(clock.starts, clock.offsets, strict=True)) if clock else {}
    latest = clock.offsets[-1] if clock else math.inf
    for placed in passage:
        if abs(placed.utc_offset - latest) > SAME_OFFSET_S:
            latest = placed.utc_offset
            start = placed.piece.start
            # After a clock restart, a time no longer tells its offset. The newest wins.
            offsets = {earlier: old for earlier, old in offsets.items() if earlier < start}
            offsets[start] = latest
    return WallClock(offsets=tuple(offsets.values()), starts=tuple(offsets), zone_s=0)
