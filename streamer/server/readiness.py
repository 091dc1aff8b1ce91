"""Waits for a service that is starting. Its first start compiles its kernels."""

import logging
import time
from contextlib import closing

from streamer.mqtt.address import LOOPBACK, Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.embedded import HOLDING
from streamer.mqtt.topics import Topics
from streamer.server.broker import find_broker
from streamer.server.services import is_starting
from streamer.server.settings import BrokerSettings
from streamer.storage.state import state_folder
from streamer.worker.presence import RETAINED_S, STATE

LONGEST_START_S = 600.0
LOOK_EVERY_S = 0.2

log = logging.getLogger(__name__)


def wait_for_service(settings: BrokerSettings) -> None:
    """Returns at once unless one is known to be starting."""
    if not _is_starting(settings):
        return
    log.info("Waiting for `streamer run`, which is still starting.")
    deadline = time.monotonic() + LONGEST_START_S
    while _is_starting(settings) and time.monotonic() < deadline:
        time.sleep(LOOK_EVERY_S)


def _is_starting(settings: BrokerSettings) -> bool:
    if is_starting(state_folder(settings.state)):
        return True
    return _is_holding(find_broker(settings), Topics(settings.prefix))


def _is_holding(address: Address, topics: Topics) -> bool:
    """An embedded broker also tells those who do not share its service's state folder."""
    if address.user or address.host not in (LOOPBACK, "localhost"):
        return False
    with closing(Connection(address, [topics.of_worker("+", STATE)])) as probe:
        probe.connect()
        deadline = time.monotonic() + RETAINED_S
        while time.monotonic() < deadline:
            if retained := probe.receive(RETAINED_S):
                return any(message.payload == HOLDING for message in retained)
    return False
