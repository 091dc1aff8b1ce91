"""What to type into each app, or scan with it, to connect a device."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import msgspec
import psutil

from streamer.errors import StreamerError

_CONTAINER_INTERFACES = ("docker", "br-")
_SENSOR_LOGGER_STEPS = (
    "Switch on Accelerometer and Gravity at 100 Hz. "
    "In Settings, Data Streaming, enable {}. Then start a recording."
)
_SENSOR_SPOT_STEPS = (
    "Choose the accelerometer and a sampling period of 10000 µs, and leave dedicated topics off."
)

WEB_PORT = 8000


class Endpoints(NamedTuple):
    """The addresses at which a device finds the service."""

    web: str
    prefix: str
    mqtt_port: int | None
    websocket_port: int | None = None

    def url(self, kind: str, device: str, secret: str | None) -> str:
        path = f"{kind}/{device}"
        if kind == "phyphox":
            path += ".phyphox"
        query = f"?token={secret}" if secret else ""
        return f"{self.web}/{quote(path)}{query}"


class Guide(msgspec.Struct):
    """The steps and settings that connect one app."""

    app: str
    steps: str
    settings: dict[str, str]
    scan: str | None = None  # for a QR code


def parse_public_url(url: str) -> str:
    """The URL, checked and without a closing slash."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https")
        has_path = bool(parts.path.strip("/"))
        if is_web and parts.hostname and parts.port != 0 and not has_path:
            return parts._replace(path="").geturl()
    raise StreamerError(
        f"{url!r} will not do as a public URL: write https://HOST or http://HOST:PORT"
    )


def lan_address() -> str:
    """This machine's address on the local network, preferring the range of home routers."""
    interfaces = {
        name
        for name, stats in psutil.net_if_stats().items()
        if stats.isup and not name.startswith(_CONTAINER_INTERFACES)
    }
    addresses = [
        IPv4Address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in interfaces and entry.family == socket.AF_INET
    ]
    return str(min(addresses, key=_drawbacks, default="127.0.0.1"))


def guides(endpoints: Endpoints, device: str, secret: str | None) -> list[Guide]:
    experiment = endpoints.url("phyphox", device, secret)
    page = endpoints.url("device", device, secret)
    found = [
        Guide(
            app="phyphox",
            steps="Tap +, scan the code, and press play. Keep the app in front.",
            settings={"URL": experiment},
            scan=experiment,
        ),
        Guide(
            app="Sensor Logger, by HTTP",
            steps=_SENSOR_LOGGER_STEPS.format("HTTP Push"),
            settings={"Push URL": endpoints.url("ingest", device, secret)},
        ),
    ]
    if endpoints.mqtt_port:
        mqtt = _mqtt_settings(endpoints, device, secret)
        found.append(Guide("Sensor Logger, by MQTT", _SENSOR_LOGGER_STEPS.format("MQTT"), mqtt))
        found.append(Guide("SensorSpot, or a logger of your own", _SENSOR_SPOT_STEPS, mqtt))
    found.append(Guide("Label buttons", "Open this in the phone's browser.", {"URL": page}, page))
    return found


def _drawbacks(address: IPv4Address) -> tuple[bool, ...]:
    """The worst comes first."""
    at_home = str(address).startswith("192.168.")
    return address.is_loopback, address.is_link_local, not at_home


def _mqtt_settings(endpoints: Endpoints, device: str, secret: str | None) -> dict[str, str]:
    web = urlsplit(endpoints.web)
    settings = {"Host": web.hostname or "", "Port": str(endpoints.mqtt_port)}
    if endpoints.websocket_port:
        settings["WebSocket port"] = str(endpoints.websocket_port)
    settings["TLS"] = "on" if web.scheme == "https" else "off"
    if secret:
        settings["User"] = device
        settings["Password"] = secret
    settings["Topic"] = f"{endpoints.prefix}/{device}/accel"
    return settings
