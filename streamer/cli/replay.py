import math
from pathlib import Path
from typing import Annotated

from typer import Option

from streamer.cli.groups import BrokerOptions, FileOptions
from streamer.cli.options import Files
from streamer.cli.terminal import log, stop_on_signals
from streamer.core.limits import MAX_DEVICES
from streamer.errors import StreamerError
from streamer.progress import progress


def replay(
    files: Files,
    connection: BrokerOptions,
    reading: FileOptions,
    device: Annotated[
        str | None,
        Option(help="Play the files in turn under this id. Default: at once, under their names."),
    ] = None,
    speed: Annotated[
        str, Option(help="Times real time, or max: as fast as the predictions come back.")
    ] = "1",
    copies: Annotated[
        int, Option(min=1, max=MAX_DEVICES, help="Devices for each stream: ID-1, ID-2 ...")
    ] = 1,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.")] = False,
    labels: Annotated[
        bool, Option("--labels", help="Send the files' mode column as labels.")
    ] = False,
    qos: Annotated[int, Option(min=0, max=1, help="The MQTT quality of service.")] = 0,
) -> None:
    """Publish recordings as live streams."""
    from streamer.formats.device_ids import checked_device, device_named_after
    from streamer.inputs.paths import by_device, read_recording
    from streamer.mqtt.topics import Topics
    from streamer.replay.playlist import Playlist
    from streamer.replay.replay import Replay

    factor, address, hints = _speed(speed), connection.address(), reading.hints()
    streams: dict[str, list[Path]] = {}
    for name, paths in by_device(files).items():
        streams.setdefault(device_named_after(name) if device is None else device, []).extend(paths)
    playlists = [
        Playlist(
            [
                checked_device(f"{name}-{copy + 1}" if copies > 1 else name)
                for copy in range(copies)
            ],
            [read_recording(path, hints) for path in paths],
            labels,
        )
        for name, paths in streams.items()
    ]
    if labels and all(one.mode is None for playlist in playlists for one in playlist.recordings):
        raise StreamerError("there are no labels to send: add a mode column, or leave out --labels")
    player = Replay(address, Topics(connection.prefix), playlists, qos)
    seconds = max(1.0, *(playlist.seconds for playlist in playlists))
    with progress("Replaying") as advance:
        player.play(
            factor,
            loop,
            stop_on_signals(),
            lambda due: advance(due / seconds % 1 if loop else due / seconds),
        )
    log.info("%s predictions came back.", f"{player.answers.predictions.total():,}")


def _speed(text: str) -> float:
    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = 0
    if not speed >= 1e-3:
        raise StreamerError(f"{text!r} is not a speed: give a positive number, or max")
    return speed
