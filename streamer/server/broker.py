"""Finds the broker that the settings mean, or starts one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from streamer.access.keyring import ADMIN, SERVICE, Keyring
from streamer.access.mosquitto import HOW_TO_INSTALL, find_mosquitto, own_mosquitto
from streamer.errors import StreamerError
from streamer.mqtt.address import LOOPBACK, PORTS, Address
from streamer.mqtt.embedded import embedded_broker, free_port
from streamer.server.settings import ALL_INTERFACES, BrokerSettings, Settings
from streamer.storage.state import Places, state_folder

USUAL_BROKER = Address("mqtt", LOOPBACK, PORTS["mqtt"])

log = logging.getLogger(__name__)


class Broker(NamedTuple):
    """A broker that is up, and the ports at which devices can reach it, if they can."""

    address: Address
    port: int | None
    websocket_port: int | None = None


def find_broker(settings: BrokerSettings) -> Address:
    """The one that is given; or else that of a running `run --lan`, or the usual one."""
    state = state_folder(settings.state)
    lan = Places.load(state).lan
    lan_port = lan.mqtt_port if lan else 0
    if settings.broker:
        address = Address.parse(settings.broker)
    else:
        address = replace(USUAL_BROKER, port=lan_port or USUAL_BROKER.port)
    user = settings.user or address.user
    password = settings.password or address.password
    if password and not user:
        raise StreamerError("a password needs a user: give --user")
    if not user and (address.host, address.port) == (LOOPBACK, lan_port):
        # The Mosquitto of `run --lan` wants a login even from this machine.
        user = ADMIN
        password = Keyring(state).secrets.admin
    return replace(
        address,
        user=user,
        password=password,
        version=int(settings.mqtt_version[0]),
        ca_file=settings.ca_file,
        cert_file=settings.cert_file,
        key_file=settings.key_file,
    )


@contextmanager
def running_broker(settings: Settings, keyring: Keyring | None) -> Iterator[Broker]:
    """There is a keyring if the web port is open to other machines."""
    if settings.mqtt.broker:
        address = find_broker(settings.mqtt)
        reachable = keyring is not None or address.host == LOOPBACK
        yield Broker(address, address.port if reachable else None)
    elif keyring and settings.web.lan and (program := find_mosquitto()):
        with _running_mosquitto(program, settings, keyring) as broker:
            yield broker
    else:
        if settings.web.lan:
            advice = "Mosquitto is not installed, so phones must use HTTP. For MQTT: %s."
            log.warning(advice, HOW_TO_INSTALL)
        with embedded_broker(settings.own_broker.mqtt_port) as address:
            yield Broker(address, None if keyring else address.port)


@contextmanager
def _running_mosquitto(program: str, settings: Settings, keyring: Keyring) -> Iterator[Broker]:
    port = settings.own_broker.mqtt_port
    if port is None:
        port = USUAL_BROKER.port
    elif port == 0:
        port = free_port()
    websocket_port = settings.own_broker.websocket_port
    listen_on = settings.web.listen_on
    host = LOOPBACK if listen_on == ALL_INTERFACES else listen_on
    with own_mosquitto(program, keyring, settings.mqtt.prefix, listen_on, port, websocket_port):
        address = Address("mqtt", host, port, user=SERVICE, password=keyring.secrets.service)
        yield Broker(address, port, websocket_port)
