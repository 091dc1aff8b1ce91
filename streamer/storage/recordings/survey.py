"""Looks over all that is recorded of a device, and remembers it while the files stay the same."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from streamer.storage.recordings import layout
from streamer.storage.recordings.clocks import Placed, place, recordings
from streamer.storage.recordings.labels import LoggedLabels, TrackLabels, read_label_log
from streamer.storage.recordings.parts import Part, Stamp, index_part, stamp_of

REMEMBERED_DEVICES = 256


class Survey:
    """Some or all of one device's parts, with their pieces and labels."""

    def __init__(self, home: Path, parts: Sequence[Part], stamps: dict[Path, Stamp | None]) -> None:
        self.home = home
        self.parts = parts
        self.stamps = stamps  # of its folders, its label log and its open parts
        self.pieces = place(parts)
        self.track_labels = TrackLabels()
        self._recordings: dict[Path, dict[str, list[Placed]]] = {}

    @cached_property
    def logged_labels(self) -> LoggedLabels:
        sent = list(read_label_log(layout.label_log(self.home)))
        sent += (label for part in self.parts for label in part.labels)
        return LoggedLabels(sent, self.pieces, self.track_labels)

    @cached_property
    def by_capture(self) -> dict[str, list[Placed]]:
        found: dict[str, list[Placed]] = {}
        for placed in self.pieces:
            found.setdefault(placed.part.capture, []).append(placed)
        return found

    @cached_property
    def damaged(self) -> list[Part]:
        return [part for part in self.parts if part.damage]

    def pieces_in(self, folder: Path) -> list[Placed]:
        """The folder is the device's or a day's."""
        if folder == self.home:
            return self.pieces
        return [one for one in self.pieces if layout.day_of(one.part.path) == folder.name]

    def recordings_in(self, folder: Path) -> dict[str, list[Placed]]:
        """In time order, each under the name of its oldest capture."""
        if folder not in self._recordings:
            found = recordings(self.pieces_in(folder))
            self._recordings[folder] = {
                min(placed.part.capture for placed in pieces): pieces for pieces in found
            }
        return self._recordings[folder]

    def is_current(self, pieces: Iterable[Placed]) -> bool:
        """As far as these pieces go. It looks at few files, so it can be asked for each capture."""
        parts = {placed.part for placed in pieces}
        stamps = self.stamps | {part.path: part.stamp for part in parts}
        return all(stamp_of(path) == stamp for path, stamp in stamps.items())


_surveys: dict[Path, Survey] = {}
_lock = threading.Lock()


def remembered_survey(home: Path) -> Survey | None:
    return _surveys.get(home)


def survey_device(home: Path, will_be_read: bool = True) -> Survey:
    """Up to date. Parts that have not changed since the last time are not read again."""
    earlier = remembered_survey(home)
    known = {part.path: part for part in earlier.parts} if earlier else {}
    days = layout.subfolders(home)
    stamps = {path: stamp_of(path) for path in (home, layout.label_log(home), *days)}
    paths = layout.samples_parts(days)
    parts = [index_part(path, known.get(path), will_be_read) for path in paths]
    stamps |= {part.path: part.stamp for part in parts if not layout.is_compressed(part.path)}
    survey = Survey(home, parts, stamps)
    with _lock:
        _surveys.pop(home, None)
        _surveys[home] = survey
        if len(_surveys) > REMEMBERED_DEVICES:
            del _surveys[next(iter(_surveys))]
    return survey


def survey_capture(part: Path) -> Survey:
    """Of only the capture that the part belongs to."""
    paths = [part]
    if not layout.is_shed(part):
        paths = layout.parts_of_capture(part, layout.SampleRows.kind)
    parts = [index_part(path, None, will_be_read=True) for path in paths]
    return Survey(layout.device_folder_of(part), parts, {})
