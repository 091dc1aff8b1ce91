"""The live view: a table in a terminal, and a line a prediction anywhere else."""

import heapq
import sys
import threading
import time
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from streamer.cli.terminal import log
from streamer.engine.results import Prediction, Status
from streamer.mqtt.connection import Connection
from streamer.mqtt.reconnect import Reconnector
from streamer.mqtt.topics import Topics
from streamer.output.palette import colour, letter
from streamer.output.tables import JsonLines
from streamer.output.text import duration, printable
from streamer.sinks.fleet import Fleet, Traveller

REFRESH_S = 0.25
STEP_S = 3  # of history, in one character


def subscriptions(topics: Topics, devices: Sequence[str] = ()) -> list[str]:
    return [topics.of(device, kind) for device in devices or ["+"] for kind in ("mode", "status")]


def show(link: Connection, stop: threading.Event, as_json: bool = False) -> None:
    if as_json or not sys.stdout.isatty():
        _print_lines(link, stop, as_json)
        return
    fleet, console, drawn_at, reconnector = Fleet(), Console(), 0.0, Reconnector(link)
    with Live(console=console, auto_refresh=False) as live:
        while not stop.is_set():
            reconnector.keep_up()
            for message in link.receive(REFRESH_S):
                fleet.take(message.topic, message.payload)
            if time.monotonic() - drawn_at >= REFRESH_S:
                live.update(fleet_table(fleet.travellers, *console.size), refresh=True)
                drawn_at = time.monotonic()


def _print_lines(link: Connection, stop: threading.Event, as_json: bool) -> None:
    fleet, lines, reconnector = Fleet(), JsonLines(sys.stdout), Reconnector(link)
    while not stop.is_set():
        reconnector.keep_up()
        for message in link.receive(REFRESH_S):
            known = fleet.travellers.get(message.topic.split("/")[-2])
            said, result = (
                known and known.status and known.status.reason,
                fleet.take(message.topic, message.payload),
            )
            if isinstance(result, Status) and result.state == "refused" and result.reason != said:
                log.warning("%s is refused: %s", result.device, result.reason)
            elif isinstance(result, Prediction) and as_json:
                lines.write([result])
            elif isinstance(result, Prediction):
                print(
                    printable(
                        f"{result.device:<20} t={result.t:<8.1f} {result.mode:<6} {result.confidence:4.0%}"
                    )
                )
        sys.stdout.flush()


def fleet_table(fleet: dict[str, Traveller], width: int, height: int) -> Table:
    names = heapq.nsmallest(max(height - 8, 1), fleet)
    table = Table(box=box.SIMPLE_HEAD, caption_justify="left")
    device_width = min(max((len(printable(name)) for name in names), default=0), 24)
    table.add_column("Device", no_wrap=True, max_width=24)
    table.add_column("Mode", no_wrap=True, min_width=10, max_width=10)
    table.add_column("Confidence", justify="right", no_wrap=True)
    table.add_column("In mode", justify="right", no_wrap=True)
    room = max(width - max(device_width, 6) - 45, 8)
    table.add_column("Recent history", max_width=room)
    for name in names:
        table.add_row(Text(printable(name)), *_cells(fleet[name], room))
    if len(fleet) > len(names):
        table.caption = f"and {len(fleet) - len(names):,} more; choose with --device"
    elif not fleet:
        table.caption = "Waiting for a device."
    return table


def _cells(traveller: Traveller, room: int) -> tuple[Text | str, ...]:
    latest, status = traveller.latest, traveller.status
    if status and (latest is None or status.state == "refused"):
        style = "red" if status.state == "refused" else "dim"
        return Text(printable(status.state), style), "", "", Text(printable(status.reason), style)
    assert latest
    history = Text(no_wrap=True)
    for past in filter(
        None, (traveller.mode_at(latest.t - STEP_S * back) for back in reversed(range(room)))
    ):
        history.append(letter(past), f"black on {colour(past)}")
    if status and status.state == "stale":
        return Text("stale", "dim"), "", "", history
    mode = Text(printable(latest.mode), f"bold {colour(latest.mode)}")
    return mode, f"{latest.confidence:.0%}", duration(traveller.seconds_in_mode), history
