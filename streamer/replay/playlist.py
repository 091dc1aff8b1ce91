"""Cuts recordings into the messages that a device would have sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S, TRACK_GAP_S
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.formats.payloads.labels import encode_label
from streamer.formats.recording import Recording

MESSAGE_S = 1.0
MAX_MESSAGE_SAMPLES = 10_000
MAX_PAUSE_S = 2.0  # a longer gap in a recording is not waited out


class Message(NamedTuple):
    due: float  # seconds after the start of the replay, at real speed
    first: float  # device time
    last: float
    unbroken: bool  # whether it follows the message before it without a gap
    payload: bytes
    labels: tuple[bytes, ...] = ()  # to go before it


@dataclass(frozen=True)
class Playlist:
    """Recordings that are played one after another, as the same stream, by each of `devices`."""

    devices: Sequence[str]
    recordings: Sequence[Recording]
    with_labels: bool = False

    @property
    def seconds(self) -> float:
        return sum(float(_elapsed(_steps(recording))[-1]) for recording in self.recordings)

    def messages(self, loop: bool) -> Iterator[Message]:
        began = 0.0
        while True:
            for recording in self.recordings:
                for message in _cut(recording, began, self.with_labels):
                    yield message
                began = message.due
                yield Message(began, np.nan, np.nan, False, native.END_OF_TRACK)
            if not loop:
                return


def _elapsed(steps: np.ndarray) -> np.ndarray:
    """A clock that restarts is given a pause too, so that a message holds samples of one track only."""
    return np.where(steps < -MAX_GAP_S, MAX_PAUSE_S, steps.clip(0, MAX_PAUSE_S)).cumsum()


def _steps(recording: Recording) -> np.ndarray:
    return np.diff(recording.t, prepend=recording.t[0])


def _cut(recording: Recording, began: float, with_labels: bool) -> Iterator[Message]:
    steps = _steps(recording)
    elapsed, broken = _elapsed(steps), (steps < 0) | (steps > MAX_GAP_S)
    start, mode = 0, recording.mode if with_labels else None
    changes = np.empty(0, int)
    if mode is not None:  # a label ends with its track, so it is said again where another may begin
        new_trip = (steps < -MAX_GAP_S) | (steps > TRACK_GAP_S)
        changes = np.flatnonzero((mode != np.append("", mode[:-1])) | (new_trip & (mode != "")))
    while start < len(elapsed):
        end = int(np.searchsorted(elapsed, np.floor(elapsed[start] + 1e-6) + MESSAGE_S - 1e-6))
        end = min(max(end, start + 1), start + MAX_MESSAGE_SAMPLES)
        t, xyz = recording.t[start:end], recording.xyz[start:end]
        payload = native.encode(Samples(t, xyz))
        own = changes[slice(*np.searchsorted(changes, (start, end)))] if len(changes) else ()
        labels = (
            tuple(encode_label(mode[i], float(recording.t[i])) for i in own)
            if mode is not None
            else ()
        )
        yield Message(
            began + elapsed[end - 1], t[0], t[-1], not broken[start:end].any(), payload, labels
        )
        start = end
