import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option

from streamer.cli.options import Seconds
from streamer.cli.terminal import log, stop_on_signals

TITLE = "Simulated travellers, through a real broker and the real model. Ctrl-C stops."


def demo(
    seconds: Seconds = None,
    save: Annotated[
        Path | None, Option(help="Where to save a simulated trip. Default: a temporary folder.")
    ] = None,
) -> None:
    """Watch simulated travellers being classified live, with no set-up."""
    from streamer.cli.live_view import show, subscriptions
    from streamer.live.consumer import Consumer
    from streamer.live.embedded import embedded_broker
    from streamer.live.link import Link
    from streamer.live.playlist import Playlist
    from streamer.live.replay import Replay
    from streamer.live.simulation import TRAVELLERS, simulate
    from streamer.live.topics import Topics
    from streamer.model.model import Model

    trip, topics = _save_trip(save), Topics()
    playlists = [
        Playlist([name], [simulate(plan, seed)]) for seed, (name, plan) in enumerate(TRAVELLERS.items())
    ]
    with embedded_broker() as address:
        consumer = Consumer(address, Model.load(), topics, max_devices=1000)
        with consumer.link, Link(address, subscriptions(topics)) as view, ThreadPoolExecutor() as threads:
            if not sys.stdout.isatty():
                log.info(TITLE)
            log.info("A simulated trip has been saved. Try these in another terminal:")
            log.info("  %s classify %s", _command(), trip)
            log.info("  %s replay %s --speed 10 --broker %s", _command(), trip, address)
            stop = stop_on_signals(seconds)
            jobs = [
                threads.submit(consumer.serve, stop),
                threads.submit(Replay(address, topics, playlists).play, speed=1, loop=True, stop=stop),
            ]
            for job in jobs:
                job.add_done_callback(lambda _: stop.set())
            try:
                show(view, stop, title=TITLE)
            finally:
                stop.set()
            for job in jobs:
                job.result()


def _save_trip(path: Path | None) -> str:
    from streamer.formats.files import write_recording
    from streamer.live.simulation import COMMUTE, simulate

    path = path or Path(tempfile.mkdtemp(prefix="streamer-")) / "simulated-trip.csv"
    write_recording(path, simulate(COMMUTE))
    return shlex.quote(str(path))


def _command() -> str:
    """As this run was started, since `make demo` does not put the command on the PATH."""
    return shlex.quote(sys.argv[0]) if Path(sys.argv[0]).stem == "streamer" else "python -m streamer"
