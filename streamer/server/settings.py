"""The settings of the service. Each is an option and an environment variable, declared once.

This module imports nothing heavy, since `--help` needs it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from streamer.core.limits import MAX_DEVICES

if TYPE_CHECKING:
    from streamer.formats.hints import Hints

DEFAULT_PREFIX = "streamer"
MAX_PORT = 65535
ALL_INTERFACES = "0.0.0.0"
UNSTATED = "When the samples do not say"
UNIT_HELP = "The unit of acceleration: m/s2, g, mg, or the number of raw counts in one g."
TIME_UNIT_HELP = "The unit of time: s, ms, us or ns."
_BROKER = "Broker"
_OWN = "MQTT for phones"
_WEB = "Web"
_MANY = "Many workers"
_AHEAD = "Before the service has run, or in place of its settings"


def setting(name: str, panel: str | None, text: str, *flags: str, **limits: Any) -> Any:
    return Option(*flags, envvar=f"STREAMER_{name}", help=text, rich_help_panel=panel, **limits)


def _port(name: str, panel: str, text: str, lowest: int = 0) -> Any:
    return setting(f"{name}_PORT", panel, text, min=lowest, max=MAX_PORT, metavar="<port>")


ModelFile = Annotated[
    Path | None,
    setting("MODEL", None, "A model from `train`, in place of the shipped one."),
]


@dataclass(frozen=True)
class BrokerSettings:
    """The broker to use, and the state folder, which knows of a running service's own."""

    broker: Annotated[
        str | None,
        setting(
            "BROKER",
            _BROKER,
            "mqtt://HOST:PORT; also mqtts, ws and wss. "
            "Without it `run` starts its own, and other commands use that or 127.0.0.1:1883.",
        ),
    ] = None
    prefix: Annotated[str, setting("PREFIX", _BROKER, "The start of every topic.")] = DEFAULT_PREFIX
    user: Annotated[str | None, setting("USER", _BROKER, "The user name on the broker.")] = None
    password: Annotated[
        str | None,
        setting("PASSWORD", _BROKER, "Its password. It is safer in the environment."),
    ] = None
    ca_file: Annotated[
        Path | None,
        setting("CA_FILE", _BROKER, "Trust this certificate authority."),
    ] = None
    cert_file: Annotated[Path | None, setting("CERT_FILE", _BROKER, "A client certificate.")] = None
    key_file: Annotated[
        Path | None, setting("KEY_FILE", _BROKER, "That certificate's private key.")
    ] = None
    mqtt_version: Annotated[
        Literal["3.1.1", "5"],
        setting("MQTT_VERSION", _BROKER, "The version of MQTT to speak."),
    ] = "3.1.1"
    state: Annotated[
        Path | None,
        setting("STATE", _BROKER, "The folder of history, secrets and learners."),
    ] = None


@dataclass(frozen=True)
class OwnBrokerSettings:
    """The ports of the broker that the service starts, or else those that phones are told of."""

    mqtt_port: Annotated[
        int | None,
        _port(
            "MQTT", _OWN, "The broker's port. Default: 1883, or 8883 with an https --public-url."
        ),
    ] = None
    websocket_port: Annotated[
        int | None,
        _port(
            "WEBSOCKET",
            _OWN,
            "Its port for WebSocket. Default: 9001, or 8884 with an https --public-url.",
            lowest=1,
        ),
    ] = None


@dataclass(frozen=True)
class WebSettings:
    """Where the pages are served, and to whom."""

    web_port: Annotated[
        int | None,
        _port(
            "WEB",
            _WEB,
            "The dashboard's port. Default: the one that paired phones know, 8000, or any free.",
        ),
    ] = None
    lan: Annotated[
        bool,
        setting("LAN", _WEB, "Open to the local network, behind logins.", "--lan"),
    ] = False
    host: Annotated[
        str | None,
        setting("HOST", _WEB, "The address to listen on. Any but loopback needs logins."),
    ] = None
    public_url: Annotated[
        str | None,
        setting(
            "PUBLIC_URL", _WEB, "Where phones find the service, as behind a proxy. Needs logins."
        ),
    ] = None
    https_port: Annotated[
        int | None,
        _port(
            "HTTPS",
            _WEB,
            "The HTTPS port of --lan. Default: the one that paired phones know, 8443, or any free.",
        ),
    ] = None
    mosquitto: Annotated[
        Path | None,
        setting("MOSQUITTO", _WEB, "A folder for the passwords and acl of your own Mosquitto."),
    ] = None

    @property
    def listen_on(self) -> str:
        if self.host:
            return self.host
        return ALL_INTERFACES if self.lan else "127.0.0.1"

    @property
    def needs_logins(self) -> bool:
        return self.lan or bool(self.public_url) or self.listen_on not in ("127.0.0.1", "::1")


@dataclass(frozen=True)
class ClusterSettings:
    """This worker's place among several."""

    name: Annotated[
        str | None,
        setting("NAME", _MANY, "Names this worker's session on the broker."),
    ] = None
    topic: Annotated[
        list[str] | None,
        setting("TOPIC", _MANY, "A topic of samples, such as site/+/imu. + is the device."),
    ] = None
    partitions: Annotated[
        int | None,
        setting(
            "PARTITIONS", _MANY, "The number of the NATS cluster's partitions.", min=1, max=4096
        ),
    ] = None
    workers: Annotated[int, setting("WORKERS", _MANY, "The number of workers.", min=1)] = 1
    worker: Annotated[int, setting("WORKER", _MANY, "This worker's number, from 0.", min=0)] = 0
    sticky_share: Annotated[
        bool,
        setting(
            "STICKY_SHARE",
            _MANY,
            "Allow $share topics. The broker must keep each device on one subscriber.",
            "--sticky-share",
        ),
    ] = False

    @property
    def worker_name(self) -> str:
        if self.name:
            return self.name
        return f"worker-{self.worker}" if self.partitions else "main"


@dataclass(frozen=True)
class HistorySettings:
    """How much of the history is kept."""

    keep: Annotated[
        float | None,
        setting("KEEP", None, "Days of history to keep. Default: all.", min=0, metavar="<days>"),
    ] = None


@dataclass(frozen=True)
class UnitSettings:
    """What is to be assumed of samples that do not state their units."""

    unit: Annotated[str | None, setting("UNIT", UNSTATED, UNIT_HELP)] = None
    time_unit: Annotated[str | None, setting("TIME_UNIT", UNSTATED, TIME_UNIT_HELP)] = None
    rate: Annotated[
        float | None,
        setting("RATE", UNSTATED, "Samples a second, where there are no times."),
    ] = None
    columns: Annotated[
        str | None,
        setting("COLUMNS", UNSTATED, "The paths of t,x,y,z in a message, such as data.ax."),
    ] = None

    def hints(self) -> Hints:
        from streamer.formats.hints import Hints

        return Hints.parse(**vars(self))


@dataclass(frozen=True)
class Settings:
    """All that `streamer run` can be told."""

    model: ModelFile = None
    record: Annotated[
        Path | None,
        setting("RECORD", None, "Store samples, labels and results in this folder."),
    ] = None
    learn: Annotated[
        bool,
        setting("LEARN", None, "Adapt to each traveller from their labels.", "--learn"),
    ] = False
    home_assistant: Annotated[
        bool,
        setting(
            "HOME_ASSISTANT",
            None,
            "Show each device as a sensor in Home Assistant.",
            "--home-assistant",
        ),
    ] = False
    max_devices: Annotated[
        int,
        setting("MAX_DEVICES", None, "Devices beyond this many are refused.", min=1, max=10**6),
    ] = MAX_DEVICES
    wait: Annotated[
        float,
        setting("WAIT", None, "Seconds to wait for the broker at the start.", min=0),
    ] = 20
    log_format: Annotated[
        Literal["text", "json"],
        setting("LOG_FORMAT", None, "The form of the log on standard error."),
    ] = "text"
    history: HistorySettings = HistorySettings()
    mqtt: BrokerSettings = BrokerSettings()
    own_broker: OwnBrokerSettings = OwnBrokerSettings()
    web: WebSettings = WebSettings()
    cluster: ClusterSettings = ClusterSettings()
    units: UnitSettings = UnitSettings()


@dataclass(frozen=True)
class PairSettings:
    """Where paired devices will find the service. Each defaults to the service's own setting."""

    state: Annotated[
        Path | None,
        setting("STATE", None, "The state folder of `run`, whose settings are then followed."),
    ] = None
    public_url: Annotated[
        str | None,
        setting("PUBLIC_URL", _AHEAD, "Where phones find the service. Default: this machine."),
    ] = None
    mosquitto: Annotated[
        Path | None,
        setting("MOSQUITTO", _AHEAD, "Write passwords and acl here, for your own Mosquitto."),
    ] = None
    web_port: Annotated[int | None, _port("WEB", _AHEAD, "The pages' port. Default: 8000.")] = None
    https_port: Annotated[
        int | None, _port("HTTPS", _AHEAD, "Their port for HTTPS. Default: 8443.")
    ] = None
    prefix: Annotated[
        str | None, setting("PREFIX", _AHEAD, "The start of every topic. Default: streamer.")
    ] = None
    mqtt_ports: OwnBrokerSettings = OwnBrokerSettings()
