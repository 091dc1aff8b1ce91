"""Sends an order about a device to every service that may hold it, and waits for the workers."""

import time
from dataclasses import dataclass, field, replace

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.connection import POLL_S, Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.topics import Topics
from streamer.server.broker import find_broker
from streamer.server.services import Service, known_services, running_services
from streamer.server.settings import DEFAULT_PREFIX, BrokerSettings
from streamer.storage.state import state_folder

ANSWER_S = 15.0
SETTLE_S = 1.5  # for a worker on another folder to obey, and for a recorder to finish a write


@dataclass
class Audience:
    """The topics of one prefix on one broker."""

    address: Address
    topics: Topics
    workers: set[str] = field(default_factory=set)  # those that run on this state folder
    is_guess: bool = False  # nothing says that this broker has served the device

    @property
    def pongs(self) -> list[str]:
        return [self.topics.of_worker(name, "pong") for name in sorted(self.workers)]


def audiences(settings: BrokerSettings) -> list[Audience]:
    """Those of the state folder's services, and the one that the settings name."""
    state = state_folder(settings.state)
    known = known_services(state)
    running = running_services(state)
    given = find_broker(settings)
    found: dict[tuple[str, str], Audience] = {}

    def add(address: Address, prefix: str) -> Audience:
        return found.setdefault((str(address), prefix), Audience(address, Topics(prefix)))

    for service in running or _last_on_a_lasting_broker(known, settings, given):
        address = _address_of(service, settings, given)
        audience = add(address, service.endpoints.prefix)
        if running and service.worker:
            audience.workers.add(service.worker)
        if settings.prefix != DEFAULT_PREFIX:
            add(address, settings.prefix)
    if settings.broker and not any(url == str(given) for url, _ in found):
        add(given, settings.prefix)
    if not (settings.broker or known):
        add(given, settings.prefix).is_guess = True
    return list(found.values())


def give_order(
    connection: Connection, audience: Audience, device: str, order: bytes
) -> tuple[list[Message], list[Message]]:
    """Returns the messages from before the workers had obeyed, and those from after.

    The connection must be subscribed to `audience.pongs`.
    """
    topics = audience.topics
    connection.publish_surely(topics.of(device, "control"), order)
    for name in audience.workers:  # a worker takes its messages in order
        connection.publish_surely(topics.of_worker(name, "ping"), b"?")
    awaited = set(audience.pongs)
    before = []
    deadline = time.monotonic() + ANSWER_S
    while awaited:
        if time.monotonic() > deadline:
            raise StreamerError(f"the service on {audience.address} runs, but does not answer")
        for message in connection.receive(POLL_S):
            awaited.discard(message.topic)
            before.append(message)
    after = []
    deadline = time.monotonic() + SETTLE_S
    while time.monotonic() < deadline:
        after += connection.receive(POLL_S)
    return before, after


def _last_on_a_lasting_broker(
    stopped: list[Service], settings: BrokerSettings, given: Address
) -> list[Service]:
    """An own broker ended with its service, and its port may be another's by now."""
    lasting = [one for one in stopped if not one.broker_is_own]
    if settings.broker:
        return [one for one in lasting if one.broker.url == str(given)]
    return [one for one in lasting if one.broker.url == lasting[0].broker.url]


def _address_of(service: Service, settings: BrokerSettings, given: Address) -> Address:
    """A login that is given counts for more than the one that was kept."""
    address = service.broker.restored()
    is_meant = not settings.broker or str(address) == str(given)
    if is_meant and given.user and (settings.user or settings.broker):
        return replace(address, user=given.user, password=given.password)
    return address
