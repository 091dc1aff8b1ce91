"""What to type into each app, or scan with it, to connect a device."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urlsplit

import msgspec
import psutil

from streamer.errors import StreamerError


class Endpoints(NamedTuple):
    """Where a device finds the service."""

    web: str
    prefix: str
    mqtt_port: int | None
    websocket_port: int | None = None

    def url(self, kind: str, device: str, secret: str | None) -> str:
        path = f"phyphox/{device}.phyphox" if kind == "phyphox" else f"{kind}/{device}"
        return f"{self.web}/{quote(path)}" + (f"?token={secret}" if secret else "")


class Guide(msgspec.Struct):
    app: str
    steps: str
    settings: dict[str, str]
    scan: str | None = None  # for a QR code


def parse_public_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not parts.path.strip("/")
        ):
            return parts
    except ValueError:
        pass
    raise StreamerError(
        f"{url!r} will not do as a public URL: write https://HOST or http://HOST:PORT"
    )


def lan_address() -> str:
    """This machine's address on the local network, preferring the ranges that home routers use."""
    up = {
        name
        for name, stats in psutil.net_if_stats().items()
        if stats.isup and not name.startswith(("docker", "br-"))
    }
    found = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    ]
    ranked = sorted(
        found, key=lambda ip: (ip.is_loopback, ip.is_link_local, not str(ip).startswith("192.168."))
    )
    return str(ranked[0]) if ranked else "127.0.0.1"


def guides(endpoints: Endpoints, device: str, secret: str | None) -> list[Guide]:
    web, ingest = urlsplit(endpoints.web), endpoints.url("ingest", device, secret)
    mqtt = {
        "Host": web.hostname or "",
        "Port": str(endpoints.mqtt_port),
        **({"WebSocket port": str(endpoints.websocket_port)} if endpoints.websocket_port else {}),
        "TLS": "on" if web.scheme == "https" else "off",
        **({"User": device, "Password": secret} if secret else {}),
        "Topic": f"{endpoints.prefix}/{device}/accel",
    }
    experiment, page = (
        endpoints.url("phyphox", device, secret),
        endpoints.url("device", device, secret),
    )
    sensors = "Switch on Accelerometer and Gravity at 100 Hz. In Settings, Data Streaming, "
    found = [
        Guide(
            "phyphox",
            "Tap +, scan the code, and press play. Keep the app in front.",
            {"URL": experiment},
            experiment,
        ),
        Guide(
            "Sensor Logger, by HTTP",
            sensors + "enable HTTP Push. Then start a recording.",
            {"Push URL": ingest},
        ),
    ]
    if endpoints.mqtt_port:
        fast = "Choose the accelerometer and a sampling period of 10000 µs, and leave dedicated topics off."
        found += [
            Guide("Sensor Logger, by MQTT", sensors + "enable MQTT. Then start a recording.", mqtt),
            Guide("SensorSpot, or a logger of your own", fast, mqtt),
        ]
    return [
        *found,
        Guide("Label buttons", "Open this in the phone's browser.", {"URL": page}, page),
    ]
