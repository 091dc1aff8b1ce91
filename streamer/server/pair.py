"""Gives devices their secrets or takes them away, and prints how to connect each."""

import logging
import sys
from pathlib import Path
from urllib.parse import urlsplit

from streamer.access.keyring import ADMIN, SERVICE, Keyring
from streamer.access.mosquitto import find_mosquitto, logins_writer
from streamer.access.pairing import (
    HTTPS_PORT,
    PLAIN_PORTS,
    TLS_PORTS,
    WEB_PORT,
    Endpoints,
    Guide,
    guides,
    lan_address,
    origin,
    parse_public_url,
)
from streamer.errors import StreamerError
from streamer.formats.device_ids import plain_name
from streamer.mqtt.topics import Topics
from streamer.server.cards import check_cards_path, write_cards
from streamer.server.codes import print_code
from streamer.server.services import Service, known_services, running_services
from streamer.server.settings import DEFAULT_PREFIX, PairSettings
from streamer.storage.state import logins_folder, state_folder

log = logging.getLogger(__name__)


def pair(
    devices: list[str],
    settings: PairSettings,
    revoke: bool,
    admin: bool,
    apps: bool = False,
    cards: Path | None = None,
    new_admin_secret: bool = False,
) -> None:
    names = [plain_name(name) for name in devices]
    if cards:
        check_cards_path(cards)
    state = state_folder(settings.state)
    keyring = Keyring(state)
    running = running_services(state)
    endpoints = _endpoints(settings, running, known_services(state))
    share = logins_writer(logins_folder(state, settings.mosquitto), endpoints.prefix)
    if revoke:
        _check_paired(names, keyring)
        keyring.revoke(names, share)
    elif names or settings.mosquitto:
        keyring.pair(names, share)
    if new_admin_secret:
        keyring.change_admin_secret(share)
        log.info("Your old link, cookies and broker password no longer work.")
        admin = True
    secrets = keyring.secrets
    if admin:
        print(f"Dashboard: {endpoints.web}/?token={secrets.admin}")
        print(f"MQTT, for you: user {ADMIN}, password {secrets.admin}")
        print(f"MQTT, for `run`: user {SERVICE}, password {secrets.service}")
    if revoke:
        log.info("Revoked %s.", ", ".join(names))
    elif names or cards:
        shown = names or sorted(secrets.devices)
        _show({name: guides(endpoints, name, secrets.devices[name]) for name in shown}, apps, cards)
        _warn_if_unreachable(running)
    elif not admin:
        print("\n".join(sorted(secrets.devices)) or "No device is paired yet: name one.")


def _check_paired(names: list[str], keyring: Keyring) -> None:
    if not names:
        raise StreamerError("--revoke needs a device: `streamer pair` lists those that are paired")
    unknown = ", ".join(name for name in names if name not in keyring.secrets.devices)
    if unknown:
        raise StreamerError(f"{unknown} is not paired: `streamer pair` lists those that are")


def _endpoints(settings: PairSettings, running: list[Service], known: list[Service]) -> Endpoints:
    """Those of the service, but for what the settings say."""
    if service := _followed(running, known):
        endpoints = service.endpoints
    else:
        endpoints = _usual_endpoints(settings, known)
    if settings.public_url:
        endpoints = _at_public_url(endpoints, parse_public_url(settings.public_url))
    elif settings.web_port and endpoints.web.startswith("http:"):
        endpoints = endpoints._replace(web=_on_port(endpoints.web, settings.web_port))
    if settings.https_port and endpoints.https:
        endpoints = endpoints._replace(https=_on_port(endpoints.https, settings.https_port))
    return endpoints._replace(
        prefix=Topics(settings.prefix or endpoints.prefix).prefix,
        mqtt_port=settings.mqtt_ports.mqtt_port or endpoints.mqtt_port,
        websocket_port=settings.mqtt_ports.websocket_port or endpoints.websocket_port,
    )


def _followed(running: list[Service], known: list[Service]) -> Service | None:
    """One that phones can reach comes first, and of those a dashboard before its workers."""
    if running:
        return max(running, key=lambda one: (one.has_logins, one.worker is None))
    return next((one for one in known if one.has_logins), None)


def _usual_endpoints(settings: PairSettings, known: list[Service]) -> Endpoints:
    """Where a first `run --lan` will be."""
    host = lan_address()
    prefix = known[0].endpoints.prefix if known else DEFAULT_PREFIX
    https = origin("https", host, HTTPS_PORT)
    endpoints = Endpoints(origin("http", host, WEB_PORT), prefix, None, https=https)
    if settings.mosquitto or find_mosquitto():
        return endpoints._replace(mqtt_port=PLAIN_PORTS.mqtt, websocket_port=PLAIN_PORTS.websocket)
    return endpoints


def _at_public_url(endpoints: Endpoints, url: str) -> Endpoints:
    if url == endpoints.web:
        return endpoints
    has_tls = url.startswith("https")
    moved = Endpoints(url, endpoints.prefix, None, mqtt_tls=has_tls)
    if not endpoints.mqtt_port:
        return moved
    ports = TLS_PORTS if has_tls else PLAIN_PORTS
    return moved._replace(mqtt_port=ports.mqtt, websocket_port=ports.websocket)


def _on_port(url: str, port: int) -> str:
    parts = urlsplit(url)
    return origin(parts.scheme, parts.hostname or "", port)


def _show(found: dict[str, list[Guide]], apps: bool, cards: Path | None) -> None:
    """`found` has the guides of each device, with the page's first."""
    if not found:
        raise StreamerError("no device is paired yet: name those that need a card")
    if cards:
        write_cards(cards, found)
        log.info("Wrote %s. Print it from a browser, and keep it private.", cards)
        return
    for device, own in found.items():
        _print_guides(device, own if apps else own[:1])
    log.info("Keep this private.")
    if not apps:
        log.info("For phyphox, Sensor Logger and MQTT, add --apps. For paper, --cards FILE.html.")


def _print_guides(device: str, shown: list[Guide]) -> None:
    print(f"{device}\n{'=' * len(device)}")
    for guide in shown:
        print(f"\n{guide.app}\n  {guide.steps}")
        for name, value in guide.settings.items():
            print(f"    {name + ':':<16}{value}")
        if guide.scan:
            print_code(guide.scan, sys.stdout)
    print()


def _warn_if_unreachable(running: list[Service]) -> None:
    if not running:
        log.info("No service runs on this state folder now. `streamer run --lan` starts one.")
    elif not any(service.has_logins for service in running):
        log.warning(
            "Only this computer can reach the service. "
            "For a phone, start it again with --lan, and repeat this command."
        )
