"""Gives devices their secrets or takes them away, and prints what to enter in each app."""

import logging
import sys

import segno

from streamer.access.keyring import ADMIN, SERVICE, Keyring
from streamer.access.mosquitto import find_mosquitto, logins_writer
from streamer.access.pairing import WEB_PORT, Endpoints, guides, lan_address, parse_public_url
from streamer.errors import StreamerError
from streamer.formats.device_ids import plain_name
from streamer.mqtt.topics import Topics
from streamer.server.settings import PairSettings
from streamer.storage.state import Lan, Places, state_folder

# For MQTT, and for MQTT over WebSocket.
PLAIN_PORTS = 1883, 9001
TLS_PORTS = 8883, 8884

log = logging.getLogger(__name__)


def pair(devices: list[str], settings: PairSettings, revoke: bool, admin: bool) -> None:
    names = [plain_name(name) for name in devices]
    keyring = Keyring(state_folder(settings.state))
    endpoints = _endpoints(settings, Places.load(keyring.folder).lan)
    share = logins_writer(settings.mosquitto, settings.prefix)
    if revoke:
        _check_paired(names, keyring)
        keyring.revoke(names, share)
    elif names or share:
        keyring.pair(names, share)
    secrets = keyring.secrets
    if admin:
        print(f"Dashboard: {endpoints.web}/?token={secrets.admin}")
        print(f"MQTT, for you: user {ADMIN}, password {secrets.admin}")
        print(f"MQTT, for `run`: user {SERVICE}, password {secrets.service}")
    if revoke:
        log.info("Revoked %s.", ", ".join(names))
    elif names:
        for name in names:
            _print_guides(endpoints, name, secrets.devices[name])
        log.info("Keep these private. They need `streamer run --lan`, or a deployment with logins.")
    elif not admin:
        print("\n".join(sorted(secrets.devices)) or "No device is paired yet: name one.")


def _check_paired(names: list[str], keyring: Keyring) -> None:
    if not names:
        raise StreamerError("--revoke needs a device: `streamer pair` lists those that are paired")
    unknown = ", ".join(name for name in names if name not in keyring.secrets.devices)
    if unknown:
        raise StreamerError(f"{unknown} is not paired: `streamer pair` lists those that are")


def _endpoints(settings: PairSettings, lan: Lan | None) -> Endpoints:
    """What the settings leave open, a running service knows best."""
    if settings.public_url:
        web = parse_public_url(settings.public_url)
    elif lan and not settings.web_port:
        web = lan.web_url
    else:
        web = f"http://{lan_address()}:{settings.web_port or WEB_PORT}"
    if lan and lan.mqtt_port and not settings.public_url:
        usual = lan.mqtt_port, lan.websocket_port
    else:
        usual = TLS_PORTS if web.startswith("https") else PLAIN_PORTS
    usual_mqtt, usual_websocket = usual
    mqtt_port = settings.mqtt_port
    if not mqtt_port and (settings.mosquitto or find_mosquitto()):
        mqtt_port = usual_mqtt
    websocket_port = settings.websocket_port or usual_websocket
    return Endpoints(web, Topics(settings.prefix).prefix, mqtt_port, websocket_port)


def _print_guides(endpoints: Endpoints, device: str, secret: str) -> None:
    print(f"{device}\n{'=' * len(device)}")
    for guide in guides(endpoints, device, secret):
        print(f"\n{guide.app}\n  {guide.steps}")
        for name, value in guide.settings.items():
            print(f"    {name + ':':<16}{value}")
        if guide.scan:
            segno.make(guide.scan, error="l").terminal(sys.stdout, compact=True, border=2)
    print()
