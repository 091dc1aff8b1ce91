import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from streamer.cli.groups import WebOptions
from streamer.cli.options import Seconds
from streamer.cli.terminal import log, stop_on_signals
from streamer.core.limits import MAX_DEVICES

NOTICE = "The travellers are simulated. Their samples go through a real broker and the real model."


def demo(
    seconds: Seconds = None,
    web_port: Annotated[
        int | None, Option(min=0, max=65535, help="The dashboard's. Default: 8000, or any.")
    ] = None,
    save: Annotated[
        Path | None, Option(help="Where to save a simulated trip. Default: a temporary folder.")
    ] = None,
) -> None:
    """Watch simulated travellers being classified live, with no set-up."""
    from streamer.access.pairing import Endpoints
    from streamer.engine.engine import Engine
    from streamer.model.model import Model
    from streamer.mqtt.connection import Connection
    from streamer.mqtt.embedded import embedded_broker
    from streamer.mqtt.topics import Topics
    from streamer.replay.playlist import Playlist
    from streamer.replay.replay import Replay
    from streamer.replay.simulation import TRAVELLERS, simulate
    from streamer.server.site import WebPort
    from streamer.server.watch import show, subscriptions
    from streamer.server.worker import Settings, assembled
    from streamer.worker.routes import Routes

    trip, topics, port = _save_trip(save), Topics(), WebPort(WebOptions(web_port), Path())
    playlists = [
        Playlist([name], [simulate(plan, seed)])
        for seed, (name, plan) in enumerate(TRAVELLERS.items())
    ]
    with ExitStack() as stack:
        address, engine = stack.enter_context(embedded_broker()), Engine(Model.load(), MAX_DEVICES)
        consumer, feed = stack.enter_context(
            assembled(engine, address, Settings(topics, Routes(topics)))
        )
        consumer.connect(patience=5)
        stack.enter_context(
            port.serving(feed, Endpoints(port.url, topics.prefix, address.port), consumer, NOTICE)
        )
        view, threads = (
            stack.enter_context(Connection(address, subscriptions(topics))),
            stack.enter_context(ThreadPoolExecutor()),
        )
        log.info("A simulated trip has been saved. Try these in another terminal:")
        log.info("  %s classify %s", _command(), trip)
        log.info("  %s replay %s --speed 10 --broker %s", _command(), trip, address)
        log.info("%s Ctrl-C stops.", NOTICE)
        stop = stop_on_signals(seconds)
        stack.callback(stop.set)
        player = Replay(address, topics, playlists)
        jobs = [
            threads.submit(consumer.serve, stop),
            threads.submit(player.play, speed=1, loop=True, stop=stop),
        ]
        for job in jobs:
            job.add_done_callback(lambda _: stop.set())
        show(view, stop)
        for job in jobs:
            job.result()


def _save_trip(path: Path | None) -> str:
    from streamer.output.samples import write_recording
    from streamer.replay.simulation import COMMUTE, simulate

    path = path or Path(tempfile.mkdtemp(prefix="streamer-")) / "simulated-trip.csv"
    write_recording(path, simulate(COMMUTE))
    return shlex.quote(str(path))


def _command() -> str:
    """As this run was started, since `make demo` does not put the command on the PATH."""
    return (
        shlex.quote(sys.argv[0]) if Path(sys.argv[0]).stem == "streamer" else "python -m streamer"
    )
