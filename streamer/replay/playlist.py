"""Cuts recordings into the clips that a device would have sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamer.core.limits import LABEL_GAP_S, MAX_GAP_S
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.formats.payloads.labels import encode_label
from streamer.formats.recording import Recording

CLIP_S = 1.0
MAX_CLIP_SAMPLES = 10_000
MAX_PAUSE_S = 2.0  # a longer gap in a recording is not waited out
_ROUNDING_S = 1e-6


class Clip(NamedTuple):
    """About a second of a recording, or its end marker, encoded for one message."""

    due: float  # seconds after the start of the replay, at real speed
    payload: bytes
    first: float = np.nan  # device time
    last: float = np.nan
    unbroken: bool = False  # whether it follows the clip before it without a gap
    labels: tuple[bytes, ...] = ()  # to go before it
    samples: int = 0

    @property
    def ends_track(self) -> bool:
        return self.payload is native.END_OF_TRACK


class Cue(NamedTuple):
    """A clip, with the device that sends it and when."""

    due: float
    device: str
    clip: Clip


@dataclass(frozen=True)
class Playlist:
    """Recordings that are played one after another, as the same stream, by each of `devices`."""

    devices: Sequence[str]
    recordings: Sequence[Recording]
    with_labels: bool = False

    @property
    def seconds(self) -> float:
        return sum(float(_elapsed(_steps(recording))[-1]) for recording in self.recordings)

    @property
    def has_labels(self) -> bool:
        return any(recording.mode is not None for recording in self.recordings)

    def messages(self, loop: bool) -> Iterator[Clip]:
        """A clip for each message of one device."""
        began = 0.0
        while True:
            for recording in self.recordings:
                for clip in _cut(recording, began, self.with_labels):
                    yield clip
                began = clip.due
                yield Clip(began, native.END_OF_TRACK)
            if not loop:
                return


def _steps(recording: Recording) -> np.ndarray:
    return np.diff(recording.t, prepend=recording.t[0])


def _elapsed(steps: np.ndarray) -> np.ndarray:
    """Each sample's time in the replay. A clock restart gets a pause, so no clip spans one."""
    restarts = steps < -MAX_GAP_S
    return np.where(restarts, MAX_PAUSE_S, steps.clip(0, MAX_PAUSE_S)).cumsum()


def _label_places(mode: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Where the mode changes, to none too, and after a gap that is long enough to end a label.

    A label holds through a shorter gap, and when the clock restarts.
    """
    changes = mode != np.append("", mode[:-1])
    lapsed = (steps >= LABEL_GAP_S) & (mode != "")
    return np.flatnonzero(changes | lapsed)


def _spans(elapsed: np.ndarray) -> Iterator[tuple[int, int]]:
    """The start and the end of each clip, as places in the recording."""
    start = 0
    while start < len(elapsed):
        until = np.floor(elapsed[start] + _ROUNDING_S) + CLIP_S - _ROUNDING_S
        end = max(int(np.searchsorted(elapsed, until)), start + 1)
        end = min(end, start + MAX_CLIP_SAMPLES)
        yield start, end
        start = end


def _cut(recording: Recording, began: float, with_labels: bool) -> Iterator[Clip]:
    steps = _steps(recording)
    elapsed = _elapsed(steps)
    broken = (steps < 0) | (steps > MAX_GAP_S)
    mode = recording.mode if with_labels else None
    if mode is not None:
        places = _label_places(mode, steps)
    for start, end in _spans(elapsed):
        t = recording.t[start:end]
        labels = []
        if mode is not None:
            low, high = np.searchsorted(places, (start, end))
            labels = [encode_label(str(mode[i]), float(recording.t[i])) for i in places[low:high]]
        yield Clip(
            due=began + elapsed[end - 1],
            payload=native.encode(Samples(t, recording.xyz[start:end])),
            first=t[0],
            last=t[-1],
            unbroken=not broken[start:end].any(),
            labels=tuple(labels),
            samples=len(t),
        )
