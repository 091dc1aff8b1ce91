"""Carries withdrawals between state folders, as one retained message for each folder."""

import logging

import msgspec
from paho.mqtt.client import topic_matches_sub

from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.topics import Topics
from streamer.service.withdrawal_watch import WithdrawalWatch
from streamer.storage.withdrawals import FORMAT, WithdrawalList, Withdrawals
from streamer.versioned import decode_versioned

KIND = "withdrawn"

log = logging.getLogger(__name__)


class WithdrawalRelay:
    """The publisher of a folder's own list, and the keeper of those that come on `topic`."""

    def __init__(self, withdrawals: Withdrawals, topics: Topics) -> None:
        self.topic = topics.of_worker("+", KIND)
        self._withdrawals = withdrawals
        self._topics = topics
        self._watch = WithdrawalWatch(withdrawals)

    def publish(self, connection: Connection) -> None:
        own = self._withdrawals.current.own
        if own.stamp:
            topic = self._topics.of_worker(own.salt[:16], KIND)
            connection.publish_surely(topic, msgspec.json.encode(own), retain=True)

    def publish_news(self, connection: Connection, now: float) -> None:
        if self._watch.has_news(now):
            self.publish(connection)

    def take(self, message: Message) -> bool:
        """Whether it was a message for the relay."""
        if not (message.topic.endswith(KIND) and topic_matches_sub(self.topic, message.topic)):
            return False
        if message.payload:
            try:
                fix = "clear its retained message"
                relayed = decode_versioned(message.payload, WithdrawalList, FORMAT, "it", fix)
                self._withdrawals.adopt(relayed)
            except StreamerError as error:
                log.error("Cannot keep the withdrawals on %r: %s", message.topic[:200], error)
        return True
