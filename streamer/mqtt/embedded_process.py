"""The embedded broker's process. It prints a line once it listens on the port that it is given."""

import asyncio
import logging
import os
import signal
import sys
from typing import Any

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from streamer.mqtt.address import LOOPBACK

SESSION_EXPIRY_S = 3600


class _Broker(Broker):  # type: ignore[misc]
    """amqtt's own greets a new client with what is retained for every client's subscriptions."""

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        topic_filter, _ = subscription
        subscribers = self._subscriptions.get(topic_filter, [])
        if any(one.client_id == session.client_id for one, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)


async def _serve(port: int) -> None:
    anonymous = "amqtt.plugins.authentication.AnonymousAuthPlugin"
    configuration = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {anonymous: {"allow_anonymous": True}},
        "session_expiry_interval": SESSION_EXPIRY_S,
    }
    try:
        await _Broker(configuration).start()
    except BrokerError:
        os._exit(1)
    print("listening", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # returns when the parent is gone, however it went
    os._exit(0)


if __name__ == "__main__":
    # A signal to the whole group must leave the broker up while the consumer sends its last legs.
    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    asyncio.run(_serve(int(sys.argv[1])))
