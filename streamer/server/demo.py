"""The whole service with simulated travellers, and a live view in the terminal."""

import logging
import shlex
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from streamer.access.pairing import Endpoints
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.embedded import embedded_broker
from streamer.output.recording_file import write_recording
from streamer.replay.past_days import past_days
from streamer.replay.playlist import Playlist
from streamer.replay.replay import Replay
from streamer.replay.simulation import COMMUTE, TRAVELLERS, simulate
from streamer.server.assembly import Assembly
from streamer.server.settings import BrokerSettings, Settings, WebSettings
from streamer.server.signals import stop_on_signals
from streamer.server.watch import show, subscriptions
from streamer.server.web_port import WebPort
from streamer.storage.history.database import Database
from streamer.storage.history.writer import HistoryWriter

NOTICE = (
    "The travellers are simulated, and so are their past days. "
    "Their live samples go through a real broker and the real model."
)
WAIT_S = 5

log = logging.getLogger(__name__)


def run_demo(
    seconds: float | None, web_port: int | None, mqtt_port: int | None, save: Path | None
) -> None:
    trip = _save_trip(save)
    # Simulated travellers have no place in the user's own history.
    with tempfile.TemporaryDirectory(prefix="streamer-") as state:
        _store_past_days(Path(state))
        _play(trip, Path(state), seconds, web_port, mqtt_port)


def _store_past_days(state: Path) -> None:
    database = Database(state)
    HistoryWriter(database).apply(past_days(time.time()))
    database.close()


def _play(
    trip: Path, state: Path, seconds: float | None, web_port: int | None, mqtt_port: int | None
) -> None:
    port = WebPort(WebSettings(web_port), state)
    assembly = Assembly(Settings(wait=WAIT_S, mqtt=BrokerSettings(state=state)))
    topics = assembly.topics
    playlists = [
        Playlist([name], [simulate(plan, seed)])
        for seed, (name, plan) in enumerate(TRAVELLERS.items())
    ]
    with ExitStack() as stack:
        address = stack.enter_context(embedded_broker(mqtt_port))
        consumer, feed = stack.enter_context(assembly.connected(address))
        endpoints = Endpoints(port.url, topics.prefix, address.port)
        stack.enter_context(port.serving(feed, endpoints, consumer, NOTICE))
        watcher = stack.enter_context(Connection(address, subscriptions(topics)))
        threads = stack.enter_context(ThreadPoolExecutor())
        _suggest_commands(trip, address)
        stop = stop_on_signals(seconds)
        stack.callback(stop.set)
        replay = Replay(address, topics, playlists)
        jobs = [
            threads.submit(consumer.serve, stop),
            threads.submit(replay.play, speed=1, loop=True, stop=stop),
        ]
        for job in jobs:
            job.add_done_callback(lambda _: stop.set())
        show(watcher, stop)
        for job in jobs:
            job.result()


def _save_trip(path: Path | None) -> Path:
    if path is None:
        path = Path(tempfile.mkdtemp(prefix="streamer-")) / "simulated-trip.csv"
    write_recording(path, simulate(COMMUTE))
    return path


def _suggest_commands(trip: Path, address: Address) -> None:
    # As this run was started, since `make demo` does not put the command on the PATH.
    started_as = sys.argv[0]
    is_script = Path(started_as).stem == "streamer"
    command = shlex.quote(started_as) if is_script else "python -m streamer"
    file = shlex.quote(str(trip))
    log.info("A simulated trip has been saved. Try these in another terminal:")
    log.info("  %s classify %s", command, file)
    log.info("  %s replay %s --speed 10 --broker %s", command, file, address)
    log.info("%s Ctrl-C stops.", NOTICE)
