"""Publishes recordings as live streams."""

import heapq
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from streamer.errors import StreamerError
from streamer.formats.payloads.native import END_OF_TRACK
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.replay.pacing import BARREN_S, Answers
from streamer.replay.playlist import MESSAGE_S, Message, Playlist

# At full speed a device sends this many messages in its turn, enough for some to be answered.
TURN = 75
MAX_OWN_SUBSCRIPTIONS = 100

log = logging.getLogger(__name__)


class Replay:
    def __init__(
        self, address: Address, topics: Topics, playlists: Sequence[Playlist], qos: int = 0
    ) -> None:
        self._topics, self._playlists, self._qos = topics, playlists, qos
        self.devices = [device for playlist in playlists for device in playlist.devices]
        watched = self.devices if len(self.devices) <= MAX_OWN_SUBSCRIPTIONS else ["+"]
        self._link = Connection(
            address, [topics.of(device, kind) for device in watched for kind in ("mode", "status")]
        )
        self.answers = Answers(self._link, self.devices)
        self._travelling: set[str] = set()

    def play(
        self,
        speed: float,
        loop: bool,
        stop: threading.Event,
        progress: Callable[[float], object] = float,
    ) -> None:
        """`speed` is infinite to go as fast as the consumer answers. `progress` is told the seconds played."""
        with self._link:
            try:
                for due, device, message in (
                    self._in_turns(loop) if math.isinf(speed) else self._on_time(loop, speed)
                ):
                    if stop.is_set():
                        return
                    if not self._link.connected:
                        raise StreamerError(
                            f"lost the broker at {self._link.address}: replay again once it is back"
                        )
                    self._send(device, message)
                    progress(due)
            finally:
                for device in self._travelling:
                    self._link.publish(self._topics.of(device, "accel"), END_OF_TRACK, self._qos)
            self._conclude(speed)

    def _send(self, device: str, message: Message) -> None:
        publish = self._link.publish_surely if self._qos else self._link.publish
        for label in message.labels:
            publish(self._topics.of(device, "label"), label)
        publish(self._topics.of(device, "accel"), message.payload)
        self.answers.sent(device, message)
        (self._travelling.discard if message.payload is END_OF_TRACK else self._travelling.add)(
            device
        )

    def _in_turns(self, loop: bool) -> Iterator[tuple[float, str, Message]]:
        streams = [(playlist.devices, playlist.messages(loop)) for playlist in self._playlists]
        while turns := [
            (devices, turn)
            for devices, stream in streams
            if (turn := [*itertools.islice(stream, TURN)])
        ]:
            for devices, turn in turns:
                for device in devices:
                    self.answers.wait()
                    yield from ((message.due, device, message) for message in turn)

    def _on_time(self, loop: bool, speed: float) -> Iterator[tuple[float, str, Message]]:
        def staggered(playlist: Playlist) -> Iterator[tuple[float, str, Message]]:
            for message in playlist.messages(loop):
                for copy, device in enumerate(playlist.devices):
                    yield message.due + MESSAGE_S * copy / len(playlist.devices), device, message

        began = time.monotonic()
        schedule = heapq.merge(*map(staggered, self._playlists), key=lambda item: item[0])
        for count, item in enumerate(schedule):
            while (early := began + item[0] / speed - time.monotonic()) > 0:
                self.answers.listen(early)
            if count % TURN == 0:
                self.answers.listen(0)
            yield item

    def _conclude(self, speed: float) -> None:
        deadline = time.monotonic() + BARREN_S
        while not self.answers.heard and time.monotonic() < deadline:
            self.answers.listen(0.1)
        if not (self.answers.heard or math.isinf(speed)):
            log.warning(
                "Nothing answered: no `streamer run` seems to be on %s.", self._link.address
            )
            return
        self.answers.wait(ahead=0)
        for device in self.devices:
            self.answers.expect_predictions(device)
