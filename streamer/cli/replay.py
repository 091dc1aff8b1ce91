"""The `replay` command."""

import math
from typing import Annotated

from typer import Option

from streamer.cli.groups import FileOptions
from streamer.cli.options import Files
from streamer.core.limits import MAX_DEVICES
from streamer.errors import StreamerError
from streamer.server.settings import BrokerSettings

SLOWEST = 1e-3


def replay(
    files: Files,
    mqtt: BrokerSettings,
    reading: FileOptions,
    device: Annotated[
        str | None,
        Option(help="Play the files in turn under this id. Default: at once, under their names."),
    ] = None,
    speed: Annotated[
        str,
        Option(help="10 is ten times real time. max is as fast as the predictions come back."),
    ] = "1",
    copies: Annotated[
        int,
        Option(min=1, max=MAX_DEVICES, help="Play each file as this many devices: ID-1, ID-2 ..."),
    ] = 1,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.")] = False,
    labels: Annotated[
        bool,
        Option("--labels", help="Send the files' mode column as labels."),
    ] = False,
    qos: Annotated[int, Option(min=0, max=1, help="The MQTT quality of service.")] = 0,
) -> None:
    """Publish recordings as live streams."""
    from streamer.server import replay as replaying

    settings = replaying.ReplaySettings(
        speed=_speed(speed),
        mqtt=mqtt,
        hints=reading.hints(),
        device=device,
        copies=copies,
        loop=loop,
        labels=labels,
        qos=qos,
    )
    replaying.replay_files(files, settings)


def _speed(text: str) -> float:
    if text.lower() == "max":
        return math.inf
    try:
        speed = float(text.lower().removesuffix("x"))
    except ValueError:
        speed = 0
    if not speed >= SLOWEST:  # also true of NaN
        raise StreamerError(f"{text!r} is not a speed: give a positive number, or max")
    return speed
