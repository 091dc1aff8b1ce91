"""The feed of a dashboard that stands in front of workers, and knows them only by their topics."""

import asyncio
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.payloads.labels import parse_label
from streamer.formats.payloads.table import device_named, parse, shared_topics
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.service.rejection import NO_BROKER, Reason, Rejection
from streamer.service.withdrawal_watch import WithdrawalWatch
from streamer.sinks.fleet import Fleet
from streamer.storage.history.reader import History
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from streamer.web.feed import Feed
from streamer.worker.history_follower import HistoryFollower
from streamer.worker.roll_call import RollCall
from streamer.worker.withdrawal_relay import WithdrawalRelay

MAX_OUTBOX = 1000
RETRY_S = 0.01
TURN_S = 0.1


class BrokerFeed(Feed):
    """A feed that reads results from a broker, and passes posted messages on to it."""

    def __init__(
        self,
        history: History,
        follower: HistoryFollower,
        connection: Connection,
        topics: Topics,
        families: dict[str, str],
        model_file: Path | None,
        partitioned: bool,
        withdrawals: Withdrawals,
        hints: Hints,
    ) -> None:
        super().__init__(Fleet(), history, connection, families, model_file)
        self._hints = hints
        self._follower = follower
        self._topics = topics
        self._roll_call = RollCall(connection, topics, self.fleet)
        self._withdrawn = WithdrawalWatch(withdrawals)
        self._relay = WithdrawalRelay(withdrawals, topics)
        self._partitioned = partitioned
        self._shared_topics = [] if partitioned else shared_topics()
        self._outbox: deque[tuple[str, bytes]] = deque()
        self._decoders: dict[str, DeviceDecoder] = {}  # of the devices that are being charted
        self._sample_topics: set[str] = set()

    async def send_samples(self, device: str, payload: bytes) -> Rejection | None:
        try:
            parse(payload, self._hints.columns or ())
        except StreamerError as error:
            return Rejection(Reason.MALFORMED, str(error))
        return await self._send(self._topics.of(device, "accel"), payload)

    async def send_label(self, device: str, payload: bytes) -> Rejection | None:
        try:
            parse_label(payload)
        except StreamerError as error:
            return Rejection(Reason.BAD_LABEL, str(error))
        return await self._send(self._topics.of(device, "label"), payload)

    def problems(self) -> list[str]:
        return self._roll_call.problems() + self._follower.problems()

    def condition(self) -> dict[str, Any]:
        return super().condition() | {"outage": bool(self.fleet.outages.of_all)}

    def follow(self, stop: threading.Event) -> None:
        reconnector = Reconnector(self.connection)
        self.connection.subscriptions.add(self._relay.topic)
        while not stop.is_set():
            if reconnector.keep_up():
                self._relay.publish(self.connection)
            self._follow_withdrawals(time.monotonic())
            self._roll_call.check(time.monotonic())
            self._follow_viewers()
            while self._outbox:
                self.connection.publish_surely(*self._outbox.popleft())
            for message in self.connection.receive(TURN_S):
                if message.topic.endswith("/accel") or message.topic in self._shared_topics:
                    self._chart(message.topic, message.payload)
                elif not self._relay.take(message):
                    self._show(message)

    def _show(self, message: Message) -> None:
        device = message.topic.split("/")[-2]
        is_wanted = device in self.fleet.views or not self._withdrawn.refuses(device)
        now = time.monotonic()
        if not self._roll_call.take(message, now) and is_wanted:
            self.fleet.take(message.topic, message.payload)
            self._roll_call.note_result(device, not message.retain, now)

    def _follow_withdrawals(self, now: float) -> None:
        self._relay.publish_news(self.connection, now)
        if self._withdrawn.has_news(now):
            listed = self.fleet.lately_refused() | self.fleet.views
            for device in self._withdrawn.among(listed, *Withdrawal):
                self.fleet.erase(device)
                self.fleet.forgotten(device)

    async def _send(self, topic: str, payload: bytes) -> Rejection | None:
        while len(self._outbox) >= MAX_OUTBOX:
            await asyncio.sleep(RETRY_S)
        if not self.fleet.outages.has_broker():
            return NO_BROKER
        self._outbox.append((topic, payload))
        self.connection.wake()
        return None

    def _follow_viewers(self) -> None:
        """Subscribe to the samples of just the devices that someone is viewing."""
        self._decoders = {
            device: self._decoders.get(device) or DeviceDecoder(self._hints)
            for device in list(self.fleet.charts)
        }
        wanted = set(map(self._sample_topic, self._decoders))
        if wanted:
            wanted.update(self._shared_topics)
        for topic in wanted - self._sample_topics:
            self.connection.subscriptions.add(topic)
        for topic in self._sample_topics - wanted:
            self.connection.subscriptions.remove(topic)
        self._sample_topics = wanted

    def _sample_topic(self, device: str) -> str:
        return f"part/+/{device}/accel" if self._partitioned else self._topics.of(device, "accel")

    def _chart(self, topic: str, payload: bytes) -> None:
        try:
            found, content = parse(payload, self._hints.columns or ())
            is_shared = topic in self._shared_topics
            device = device_named(found, content) if is_shared else topic.split("/")[-2]
        except StreamerError:
            return  # the worker that serves the device reports it
        if content is None or device not in self._decoders or self._withdrawn.refuses(device):
            return
        now = time.monotonic()
        decoder = self._decoders[device]
        decoded = decoder.feed(found, content, now).then(decoder.flush(now))
        for samples in decoded.samples:
            self.fleet.samples(device, samples, track=0, utc_offset=0.0)
