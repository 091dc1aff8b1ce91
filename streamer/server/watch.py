"""The live view: a table in a terminal, and a line a prediction anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.live import Live

from streamer.engine.results import Prediction, State, Status
from streamer.formats.device_ids import checked_device
from streamer.mqtt.connection import Connection
from streamer.mqtt.packets import Message
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.output.text import printable
from streamer.output.writers import JsonLines
from streamer.server.broker import find_broker
from streamer.server.fleet_table import fleet_table
from streamer.server.settings import BrokerSettings
from streamer.server.signals import stop_on_signals
from streamer.sinks.fleet import Fleet

REFRESH_S = 0.25

log = logging.getLogger(__name__)


def watch(
    mqtt: BrokerSettings, devices: Sequence[str], as_json: bool, seconds: float | None
) -> None:
    """Show these devices, or all if none is given."""
    wanted = subscriptions(Topics(mqtt.prefix), [checked_device(name) for name in devices])
    with Connection(find_broker(mqtt), wanted) as connection:
        stop = stop_on_signals(seconds)
        log.info("Watching %s.", connection.address)
        show(connection, stop, as_json)


def subscriptions(topics: Topics, devices: Sequence[str] = ()) -> list[str]:
    return [topics.of(device, kind) for device in devices or ["+"] for kind in ("mode", "status")]


def show(connection: Connection, stop: threading.Event, as_json: bool = False) -> None:
    batches = _batches(connection, stop)
    if as_json or not sys.stdout.isatty():
        _print_lines(batches, as_json)
    else:
        _draw_table(batches)


def _batches(connection: Connection, stop: threading.Event) -> Iterator[list[Message]]:
    reconnector = Reconnector(connection)
    while not stop.is_set():
        reconnector.keep_up()
        yield connection.receive(REFRESH_S)


def _draw_table(batches: Iterator[list[Message]]) -> None:
    fleet = Fleet()
    console = Console()
    drawn_at = 0.0
    with Live(console=console, auto_refresh=False) as live:
        for messages in batches:
            for message in messages:
                fleet.take(message.topic, message.payload)
            if time.monotonic() - drawn_at >= REFRESH_S:
                live.update(fleet_table(fleet.views, *console.size), refresh=True)
                drawn_at = time.monotonic()


def _print_lines(batches: Iterator[list[Message]], as_json: bool) -> None:
    fleet = Fleet()
    json_lines = JsonLines(sys.stdout)
    refusals: dict[str, str] = {}
    for messages in batches:
        for message in messages:
            result = fleet.take(message.topic, message.payload)
            if isinstance(result, Status):
                _warn_if_newly_refused(result, refusals)
            elif isinstance(result, Prediction) and as_json:
                json_lines.write([result])
            elif isinstance(result, Prediction):
                print(_line(result))
        sys.stdout.flush()


def _warn_if_newly_refused(status: Status, refusals: dict[str, str]) -> None:
    earlier = refusals.pop(status.device, None)
    if status.state is State.REFUSED:
        refusals[status.device] = status.reason
        if status.reason != earlier:
            log.warning("%s is refused: %s", status.device, status.reason)


def _line(one: Prediction) -> str:
    return printable(f"{one.device:<20} t={one.t:<8.1f} {one.mode:<6} {one.confidence:4.0%}")
