"""Publishes recordings as live streams."""

import heapq
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from streamer.errors import StreamerError
from streamer.formats.payloads.native import END_OF_TRACK
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.replay.pacing import BARREN_S, LISTEN_S, Answers
from streamer.replay.playlist import CLIP_S, Cue, Playlist

# At full speed a device sends this many clips in its turn, enough for some to be answered.
TURN = 75
MAX_OWN_SUBSCRIPTIONS = 100

log = logging.getLogger(__name__)


class Replay:
    """A player of playlists, which publishes them to a broker and follows the answers."""

    def __init__(
        self,
        address: Address,
        topics: Topics,
        playlists: Sequence[Playlist],
        qos: int = 0,
    ) -> None:
        self.devices = [device for playlist in playlists for device in playlist.devices]
        watched = self.devices if len(self.devices) <= MAX_OWN_SUBSCRIPTIONS else ["+"]
        wanted = [topics.of(device, kind) for device in watched for kind in ("mode", "status")]
        self._connection = Connection(address, wanted)
        self.answers = Answers(self._connection, self.devices)
        self._topics = topics
        self._playlists = playlists
        self._qos = qos
        self._travelling: set[str] = set()

    def play(
        self,
        speed: float,
        loop: bool,
        stop: threading.Event,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        """Play until the end, or until `stop`.

        `speed` is infinite to go as fast as the consumer answers. `progress` is told the seconds
        played.
        """
        cues = self._in_turns(loop) if math.isinf(speed) else self._on_time(loop, speed, stop)
        with self._connection:
            try:
                for cue in cues:
                    if stop.is_set():
                        return
                    self._send(cue)
                    if progress:
                        progress(cue.due)
            finally:
                for device in self._travelling:
                    self._publish(device, "accel", END_OF_TRACK)
            self._conclude(speed)

    def _send(self, cue: Cue) -> None:
        if not self._connection.connected:
            raise StreamerError(
                f"lost the broker at {self._connection.address}: replay again once it is back"
            )
        for label in cue.clip.labels:
            self._publish(cue.device, "label", label)
        self._publish(cue.device, "accel", cue.clip.payload)
        self.answers.sent(cue)
        if cue.clip.ends_track:
            self._travelling.discard(cue.device)
        else:
            self._travelling.add(cue.device)

    def _publish(self, device: str, kind: str, payload: bytes) -> None:
        self._connection.publish(self._topics.of(device, kind), payload, self._qos)

    def _in_turns(self, loop: bool) -> Iterator[Cue]:
        streams = [(playlist.devices, playlist.messages(loop)) for playlist in self._playlists]
        while streams:
            unfinished = []
            for devices, stream in streams:
                turn = list(itertools.islice(stream, TURN))
                if not turn:
                    continue
                unfinished.append((devices, stream))
                for device in devices:
                    self.answers.wait()
                    for clip in turn:
                        yield Cue(clip.due, device, clip)
            streams = unfinished

    def _on_time(self, loop: bool, speed: float, stop: threading.Event) -> Iterator[Cue]:
        streams = [_staggered(playlist, loop) for playlist in self._playlists]
        began = time.monotonic()
        for count, cue in enumerate(heapq.merge(*streams, key=attrgetter("due"))):
            send_at = began + cue.due / speed
            while (early := send_at - time.monotonic()) > 0:
                self.answers.listen(early)
            if count % TURN == 0:
                self.answers.listen(0)
                while self._connection.is_congested() and not stop.is_set():
                    self.answers.listen(LISTEN_S)
            yield cue

    def _conclude(self, speed: float) -> None:
        deadline = time.monotonic() + BARREN_S
        while not self.answers.heard and time.monotonic() < deadline:
            self.answers.listen(LISTEN_S)
        if not self.answers.heard and math.isfinite(speed):
            address = self._connection.address
            log.warning("Nothing answered: no `streamer run` seems to be on %s.", address)
            return
        self.answers.wait(ahead=0)
        for device in self.devices:
            self.answers.expect_predictions(device)
        if any(not self.answers.predictions[device] for device in self.answers.backdated):
            log.info("Samples from before a device's newest only fill holes: see `streamer diary`.")


def _staggered(playlist: Playlist, loop: bool) -> Iterator[Cue]:
    """The playlist's devices send one after another, spread over each second."""
    for clip in playlist.messages(loop):
        for place, device in enumerate(playlist.devices):
            delay = CLIP_S * place / len(playlist.devices)
            yield Cue(clip.due + delay, device, clip)
