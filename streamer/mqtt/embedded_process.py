"""The embedded broker's process. It prints a line once it listens.

Its arguments are the topic that ends its hold on messages, if any, and its port.
"""

import asyncio
import logging
import os
import signal
import sys
from typing import Any

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from streamer.mqtt.address import LOOPBACK
from streamer.mqtt.embedded import HOLDING

SESSION_EXPIRY_S = 3600


class _Broker(Broker):  # type: ignore[misc]
    """A broker that passes nothing on until a message comes on the topic `holds_until`."""

    def __init__(self, configuration: dict[str, Any], holds_until: str) -> None:
        super().__init__(configuration)
        self._holds_until = holds_until
        self._released = asyncio.Event()
        if not holds_until:
            self._released.set()

    async def _broadcast_message(self, session: Any, topic: str, *more: Any) -> None:
        if topic == self._holds_until:
            self._released.set()
        await super()._broadcast_message(session, topic, *more)

    async def _run_broadcast(self, running_tasks: Any) -> None:
        await self._released.wait()
        await super()._run_broadcast(running_tasks)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """amqtt greets a new client with what is retained for every client's subscriptions."""
        topic_filter, _ = subscription
        subscribers = self._subscriptions.get(topic_filter, [])
        if any(one.client_id == session.client_id for one, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)


async def _serve(holds_until: str, port: int) -> None:
    anonymous = "amqtt.plugins.authentication.AnonymousAuthPlugin"
    configuration = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {anonymous: {"allow_anonymous": True}},
        "session_expiry_interval": SESSION_EXPIRY_S,
    }
    broker = _Broker(configuration, holds_until)
    try:
        await broker.start()
    except BrokerError:
        os._exit(1)
    if holds_until:
        await broker.retain_message(None, holds_until, HOLDING, qos=0)
    print("listening", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # returns when the parent is gone, however it went
    os._exit(0)


if __name__ == "__main__":
    # A signal to the whole group must leave the broker up while the consumer sends its last legs.
    for number in signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    logging.disable()
    asyncio.run(_serve(sys.argv[1], int(sys.argv[2])))
