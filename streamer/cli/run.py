from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from streamer.cli.groups import LOCAL_BROKER, BrokerOptions, UnitOptions, WebOptions, setting
from streamer.cli.options import ModelFile
from streamer.cli.terminal import log, log_to_stderr, stop_on_signals
from streamer.core.limits import MAX_DEVICES

if TYPE_CHECKING:
    from streamer.access.keyring import Keyring
    from streamer.mqtt.address import Address


@dataclass(frozen=True)
class OwnBroker:
    mqtt_port: Annotated[
        int | None, setting("MQTT_PORT", "Own broker", "Default: 1883.", min=0, max=65535)
    ] = None
    websocket_port: Annotated[
        int, setting("WEBSOCKET_PORT", "Own broker", "With --lan.", min=1, max=65535)
    ] = 9001


@dataclass(frozen=True)
class ClusterOptions:
    name: Annotated[
        str | None, setting("NAME", "Many workers", "Names this worker's session on the broker.")
    ] = None
    topic: Annotated[
        list[str] | None,
        setting("TOPIC", "Many workers", "Take samples from here, with + for the device."),
    ] = None
    partitions: Annotated[
        int | None,
        setting(
            "PARTITIONS",
            "Many workers",
            "How many the NATS cluster maps devices to.",
            min=1,
            max=4096,
        ),
    ] = None
    workers: Annotated[
        int, setting("WORKERS", "Many workers", "How many share the partitions.", min=1)
    ] = 1
    worker: Annotated[
        int, setting("WORKER", "Many workers", "Which of them this is, from 0.", min=0)
    ] = 0
    sticky_share: Annotated[
        bool,
        setting(
            "STICKY_SHARE",
            "Many workers",
            "The broker keeps a device on one $share subscriber.",
            "--sticky-share",
        ),
    ] = False


def run(
    connection: BrokerOptions,
    own: OwnBroker,
    web: WebOptions,
    cluster: ClusterOptions,
    units: UnitOptions,
    model: ModelFile = None,
    record: Annotated[
        Path | None, setting("RECORD", "", "Store samples, labels and results in this folder.")
    ] = None,
    learn: Annotated[
        bool, setting("LEARN", "", "Learn each device from its labels.", "--learn")
    ] = False,
    home_assistant: Annotated[
        bool, setting("HOME_ASSISTANT", "", "Announce each device as a sensor.", "--home-assistant")
    ] = False,
    max_devices: Annotated[
        int, setting("MAX_DEVICES", "", "Further ones are refused.", min=1, max=10**6)
    ] = MAX_DEVICES,
    wait: Annotated[
        float, setting("WAIT", "", "Seconds to wait for the broker at the start.", min=0)
    ] = 20,
    log_format: Annotated[
        Literal["text", "json"], setting("LOG_FORMAT", "", "Of standard error.")
    ] = "text",
) -> None:
    """Serve live predictions over MQTT and HTTP, with a dashboard."""
    log_to_stderr(as_json=log_format == "json")
    from streamer.access.pairing import Endpoints
    from streamer.engine.engine import Engine
    from streamer.errors import StreamerError
    from streamer.model.model import Model
    from streamer.mqtt.topics import Topics
    from streamer.server.site import WebPort
    from streamer.server.worker import Settings, assembled
    from streamer.storage.state import Lan, Places, announced
    from streamer.worker.routes import Routes, Share

    if cluster.workers > 1 and not cluster.partitions:
        raise StreamerError(
            "--workers divides the partitions of a NATS cluster: give --partitions too"
        )
    loaded, topics, state = Model.load(model), Topics(connection.prefix), connection.state_folder
    share = (
        Share(cluster.worker, cluster.workers, cluster.partitions) if cluster.partitions else None
    )
    routes = Routes(topics, cluster.topic or (), share, cluster.sticky_share)
    name = cluster.name or (f"worker-{cluster.worker}" if share else "main")
    settings, port = (
        Settings(topics, routes, name, units.hints(), record, home_assistant),
        WebPort(web, state),
    )
    with ExitStack() as stack:
        learners = None
        if learn:
            from streamer.storage.learners import LearnerStore

            learners = stack.enter_context(LearnerStore(state, loaded))
        address, reachable = stack.enter_context(_broker(connection, own, web, port.keyring))
        worker = stack.enter_context(
            assembled(Engine(loaded, max_devices, learners), address, settings)
        )
        if record:
            with Places.changing(state) as places:
                places.recordings = sorted({*places.recordings, str(record.resolve())})
        worker.consumer.connect(wait)
        websocket_port = own.websocket_port if reachable and not connection.broker else None
        endpoints = Endpoints(
            port.url, topics.prefix, address.port if reachable else None, websocket_port
        )
        if web.lan:
            ports = (address.port, websocket_port) if websocket_port else ()
            stack.enter_context(announced(state, Lan(port.url, *ports)))
        stack.enter_context(port.serving(worker.feed, endpoints, worker.consumer))
        stop, where = (
            stop_on_signals(),
            "" if str(address) == LOCAL_BROKER else f" --broker {address}",
        )
        log.info(
            "Ready on %s. Send samples to %s.", address, routes.samples[0].replace("+", "<device>")
        )
        log.info(
            "Try `streamer %s`.",
            "pair DEVICE" if port.keyring else f"replay FILE{where}` and `streamer watch{where}",
        )
        worker.consumer.serve(stop)


@contextmanager
def _broker(
    connection: BrokerOptions, own: OwnBroker, web: WebOptions, keyring: "Keyring | None"
) -> Iterator[tuple["Address", bool]]:
    """The broker's address, and whether the devices that reach the web port can reach it too."""
    from streamer.access.keyring import SERVICE
    from streamer.access.mosquitto import HOW_TO_INSTALL, find_mosquitto, own_mosquitto
    from streamer.mqtt.address import LOOPBACK, PORTS, Address
    from streamer.mqtt.embedded import embedded_broker, free_port

    if connection.broker:
        yield (address := connection.address()), bool(keyring) or address.host == LOOPBACK
    elif keyring and web.lan and (program := find_mosquitto()):
        port = PORTS["mqtt"] if own.mqtt_port is None else own.mqtt_port or free_port()
        host = LOOPBACK if web.listen_on == "0.0.0.0" else web.listen_on
        with own_mosquitto(
            program, keyring, connection.prefix, web.listen_on, port, own.websocket_port
        ):
            yield Address("mqtt", host, port, user=SERVICE, password=keyring.secrets.service), True
    else:
        if web.lan:
            log.warning(
                "Mosquitto is not installed, so phones must use HTTP. For MQTT: %s.", HOW_TO_INSTALL
            )
        with embedded_broker(own.mqtt_port) as address:
            yield address, not keyring
