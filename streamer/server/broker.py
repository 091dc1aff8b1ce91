"""Finds the broker that the settings mean, or starts one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from streamer.access.keyring import ADMIN, SERVICE, Keyring
from streamer.access.mosquitto import local_host, own_mosquitto
from streamer.access.pairing import PLAIN_PORTS, MqttPorts
from streamer.access.saved_queue import queue_file
from streamer.errors import StreamerError
from streamer.mqtt.address import LOOPBACK, PORTS, Address
from streamer.mqtt.embedded import embedded_broker
from streamer.mqtt.topics import Topics
from streamer.server.ports import Ports
from streamer.server.services import running_services
from streamer.server.settings import BrokerSettings, Settings
from streamer.storage.state import state_folder
from streamer.worker.presence import STATE

USUAL_BROKER = Address("mqtt", LOOPBACK, PORTS["mqtt"])

log = logging.getLogger(__name__)


class Broker(NamedTuple):
    """A broker that is up."""

    address: Address
    is_own: bool = False  # a `run` has started it
    websocket_port: int | None = None  # of an own Mosquitto


def find_broker(settings: BrokerSettings) -> Address:
    """The one that is given; or else the own one of a running `run`, or the usual one."""
    return locate_broker(settings).address


def locate_broker(settings: BrokerSettings) -> Broker:
    state = state_folder(settings.state)
    own = _own_brokers(state)
    if settings.broker:
        address = Address.parse(settings.broker)
        broker = own.get(str(address), Broker(address))._replace(address=address)
    else:
        broker = next(iter(own.values()), Broker(USUAL_BROKER))
    address = broker.address
    user = settings.user or address.user
    password = settings.password or address.password
    if password and not user:
        raise StreamerError("a password needs a user: give --user")
    if not user and broker.websocket_port:
        # The Mosquitto of `run --lan` wants a login even from this machine.
        user = ADMIN
        password = Keyring(state).secrets.admin
    address = replace(
        address,
        user=user,
        password=password,
        version=int(settings.mqtt_version[0]),
        ca_file=settings.ca_file,
        cert_file=settings.cert_file,
        key_file=settings.key_file,
    )
    return broker._replace(address=address)


@contextmanager
def running_broker(
    settings: Settings, keyring: Keyring | None, open_session: Callable[[Address], None]
) -> Iterator[Broker]:
    """There is a keyring if the web port is open to other machines.

    An own broker keeps what comes before the service has connected.
    """
    if settings.mqtt.broker:
        yield locate_broker(settings.mqtt)
        return
    with ExitStack() as stack:
        broker = None
        if keyring and settings.web.lan:
            try:
                broker = stack.enter_context(_running_mosquitto(settings, keyring, open_session))
            except StreamerError as error:
                log.warning("Phones can use HTTP and HTTPS, but no MQTT, because %s.", error)
        if not broker:
            online = Topics(settings.mqtt.prefix).of_worker(settings.cluster.worker_name, STATE)
            address = stack.enter_context(embedded_broker(settings.own_broker.mqtt_port, online))
            broker = Broker(address, is_own=True)
        yield broker


def _own_brokers(state: Path) -> dict[str, Broker]:
    """Those of the running services, by their URLs."""
    return {
        one.broker.url: Broker(Address.parse(one.broker.url), True, one.endpoints.websocket_port)
        for one in running_services(state)
        if one.broker_is_own
    }


@contextmanager
def _running_mosquitto(
    settings: Settings, keyring: Keyring, open_session: Callable[[Address], None]
) -> Iterator[Broker]:
    given = settings.own_broker
    host = settings.web.listen_on
    ports = Ports(f"run {settings.cluster.worker_name}", keyring, host)
    with (
        ports.listen("--mqtt-port", given.mqtt_port, PLAIN_PORTS.mqtt) as mqtt,
        ports.listen("--websocket-port", given.websocket_port, PLAIN_PORTS.websocket) as websocket,
    ):
        free = MqttPorts(mqtt.getsockname()[1], websocket.getsockname()[1])
    at = partial(Address, "mqtt", user=SERVICE, password=keyring.secrets.service)
    queue = queue_file(keyring.folder, settings.cluster.worker_name)
    prefix = settings.mqtt.prefix
    with own_mosquitto(
        keyring, prefix, host, free, queue, lambda port: open_session(at(LOOPBACK, port))
    ):
        ports.remember()
        yield Broker(at(local_host(host), free.mqtt), is_own=True, websocket_port=free.websocket)
