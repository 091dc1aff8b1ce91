"""The live view: a table in a terminal, and a line a prediction anywhere else."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.live import Live

from streamer.engine.results import Prediction, State, Status
from streamer.formats.device_ids import checked_device
from streamer.mqtt.connection import Connection
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.output.text import printable
from streamer.output.writers import JsonLines
from streamer.server.broker import find_broker
from streamer.server.fleet_table import fleet_table
from streamer.server.settings import BrokerSettings
from streamer.server.signals import stop_on_signals
from streamer.sinks.fleet import Fleet
from streamer.worker.roll_call import RollCall

REFRESH_S = 0.25

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    results: list[Prediction | Status]
    problems: list[str]


def watch(
    mqtt: BrokerSettings, devices: Sequence[str], as_json: bool, seconds: float | None
) -> None:
    """Show these devices, or all if none is given."""
    topics = Topics(mqtt.prefix)
    wanted = subscriptions(topics, [checked_device(name) for name in devices])
    with Connection(find_broker(mqtt), wanted) as connection:
        stop = stop_on_signals(seconds)
        log.info("Watching %s.", connection.address)
        show(connection, stop, as_json, topics)


def subscriptions(topics: Topics, devices: Sequence[str] = ()) -> list[str]:
    return [topics.of(device, kind) for device in devices or ["+"] for kind in ("mode", "status")]


def show(
    connection: Connection,
    stop: threading.Event,
    as_json: bool = False,
    topics: Topics | None = None,
) -> None:
    fleet = Fleet()
    batches = _batches(connection, topics or Topics(), fleet, stop)
    if as_json or not sys.stdout.isatty():
        _print_lines(batches, as_json)
    else:
        _draw_table(batches, fleet)


def _batches(
    connection: Connection, topics: Topics, fleet: Fleet, stop: threading.Event
) -> Iterator[_Batch]:
    reconnector = Reconnector(connection)
    roll_call = RollCall(connection, topics, fleet)
    while not stop.is_set():
        reconnector.keep_up()
        messages = connection.receive(REFRESH_S)
        now = time.monotonic()
        results = []
        for message in messages:
            if roll_call.take(message, now):
                continue
            if result := fleet.take(message.topic, message.payload):
                roll_call.note_result(result.device, not message.retain, now)
                results.append(result)
        roll_call.check(now)
        # In `demo`, the worker stops along with its viewer.
        yield _Batch(results, [] if stop.is_set() else roll_call.problems())


def _draw_table(batches: Iterator[_Batch], fleet: Fleet) -> None:
    console = Console()
    drawn_at = 0.0
    with Live(console=console, auto_refresh=False) as live:
        for batch in batches:
            if time.monotonic() - drawn_at >= REFRESH_S:
                live.update(fleet_table(fleet.views, batch.problems, *console.size), refresh=True)
                drawn_at = time.monotonic()


def _print_lines(batches: Iterator[_Batch], as_json: bool) -> None:
    json_lines = JsonLines(sys.stdout)
    refusals: dict[str, str] = {}
    told: list[str] = []
    for results, problems in batches:
        for result in results:
            if isinstance(result, Status):
                _warn_if_newly_refused(result, refusals)
            elif as_json:
                json_lines.write([result])
            else:
                print(_line(result))
        sys.stdout.flush()
        for problem in problems:
            if problem not in told:
                log.warning("Attention: %s.", printable(problem))
        told = problems


def _warn_if_newly_refused(status: Status, refusals: dict[str, str]) -> None:
    earlier = refusals.pop(status.device, None)
    if status.state is State.REFUSED:
        refusals[status.device] = status.reason
        if status.reason != earlier:
            log.warning("%s is refused: %s", status.device, status.reason)


def _line(one: Prediction) -> str:
    return printable(f"{one.device:<20} t={one.t:<8.1f} {one.mode:<6} {one.confidence:4.0%}")
