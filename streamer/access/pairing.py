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
_COPY_STEP = " To save typing, scan the code with the camera and copy the address."
_PAGE_STEPS = 'Scan the code with the camera, tap "Use this phone", and walk.'

WEB_PORT = 8000
HTTPS_PORT = 8443


class MqttPorts(NamedTuple):
    """The ports of a broker."""

    mqtt: int
    websocket: int


PLAIN_PORTS = MqttPorts(1883, 9001)
TLS_PORTS = MqttPorts(8883, 8884)


class Endpoints(NamedTuple):
    """The addresses at which a device finds the service."""

    web: str
    prefix: str
    mqtt_port: int | None
    websocket_port: int | None = None
    https: str | None = None  # beside a plain `web`, with a certificate that only browsers accept
    mqtt_host: str | None = None  # if it is not that of `web`
    mqtt_tls: bool = False

    def page(self, device: str, secret: str | None) -> str:
        return self._replace(web=self.https or self.web).url("device", device, secret)

    def way_to_page(self, device: str, secret: str | None) -> str:
        """Where the page's code leads: by way of the explanation, if the browser will warn.

        A browser does not send the fragment, so the secret does not travel in clear.
        """
        if not self.https:
            return self.page(device, secret)
        return f"{self.url('start', device, None)}#{secret}"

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


def origin(scheme: str, host: str, port: int) -> str:
    if ":" in host:
        host = f"[{host}]"
    return f"{scheme}://{host}:{port}"


def lan_address() -> str:
    """This machine's address on the local network, preferring the range of home routers."""
    return next(iter(lan_addresses()), "127.0.0.1")


def lan_addresses() -> list[str]:
    """The likeliest comes first."""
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
    return [str(address) for address in sorted(addresses, key=_drawbacks)]


def page_guide(endpoints: Endpoints, device: str, secret: str | None) -> Guide:
    return Guide(
        app="The phone's browser, with no app",
        steps=_PAGE_STEPS,
        settings={"URL": endpoints.page(device, secret)},
        scan=endpoints.way_to_page(device, secret),
    )


def guides(endpoints: Endpoints, device: str, secret: str | None) -> list[Guide]:
    experiment = endpoints.url("phyphox", device, secret)
    push = endpoints.url("ingest", device, secret)
    found = [
        page_guide(endpoints, device, secret),
        Guide(
            app="phyphox",
            steps="Tap +, scan the code, and press play. Keep the app in front.",
            settings={"URL": experiment},
            scan=experiment,
        ),
        Guide(
            app="Sensor Logger, by HTTP",
            steps=_SENSOR_LOGGER_STEPS.format("HTTP Push") + _COPY_STEP,
            settings={"Push URL": push},
            scan=push,
        ),
    ]
    if endpoints.mqtt_port or endpoints.websocket_port:
        mqtt = _mqtt_settings(endpoints, device, secret)
        found.append(Guide("Sensor Logger, by MQTT", _SENSOR_LOGGER_STEPS.format("MQTT"), mqtt))
        found.append(Guide("SensorSpot, or a logger of your own", _SENSOR_SPOT_STEPS, mqtt))
    return found


def _drawbacks(address: IPv4Address) -> tuple[bool, ...]:
    """The worst comes first."""
    at_home = str(address).startswith("192.168.")
    return address.is_loopback, address.is_link_local, not at_home


def _mqtt_settings(endpoints: Endpoints, device: str, secret: str | None) -> dict[str, str]:
    settings = {"Host": endpoints.mqtt_host or urlsplit(endpoints.web).hostname or ""}
    if endpoints.mqtt_port:
        settings["Port"] = str(endpoints.mqtt_port)
    if endpoints.websocket_port:
        settings["WebSocket port"] = str(endpoints.websocket_port)
    settings["TLS"] = "on" if endpoints.mqtt_tls else "off"
    if secret:
        settings["User"] = device
        settings["Password"] = secret
    settings["Topic"] = f"{endpoints.prefix}/{device}/accel"
    return settings
