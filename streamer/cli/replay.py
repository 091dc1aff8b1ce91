import math
from typing import Annotated

from typer import Option

from streamer.cli.options import LOCAL_BROKER, Broker, Files, Prefix, distinct_stems
from streamer.cli.terminal import log, stop_on_signals
from streamer.core.limits import MAX_DEVICES
from streamer.errors import StreamerError
from streamer.progress import progress


def replay(
    files: Files,
    broker: Broker = LOCAL_BROKER,
    device: Annotated[
        str | None, Option(help="Play the files in turn under this id. Default: at once, under their names.")
    ] = None,
    speed: Annotated[
        str, Option(help="Times real time, or max: as fast as the predictions come back.")
    ] = "1",
    copies: Annotated[
        int, Option(min=1, max=MAX_DEVICES, help="Devices for each stream: ID-1, ID-2 ...")
    ] = 1,
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.")] = False,
    qos: Annotated[int, Option(min=0, max=1, help="The MQTT quality of service.")] = 0,
    prefix: Prefix = "streamer",
) -> None:
    """Publish recordings as live streams."""
    from streamer.formats.files import read_recording
    from streamer.live.address import Address
    from streamer.live.playlist import Playlist
    from streamer.live.replay import Replay
    from streamer.live.topics import Topics, checked_device, device_named_after

    def devices(name: str) -> list[str]:
        return [checked_device(f"{name}-{copy + 1}" if copies > 1 else name) for copy in range(copies)]

    factor, address, recordings = (
        _speed(speed),
        Address.parse(broker),
        [read_recording(file) for file in files],
    )
    if device is None:
        names = distinct_stems([file.with_stem(device_named_after(file.stem)) for file in files])
        playlists = [Playlist(devices(name), [one]) for name, one in zip(names, recordings, strict=True)]
    else:
        playlists = [Playlist(devices(device), recordings)]
    player = Replay(address, Topics(prefix), playlists, qos)
    seconds = max(1.0, *(playlist.seconds for playlist in playlists))
    with progress("Replaying") as advance:
        player.play(
            factor, loop, stop_on_signals(), lambda due: advance(due / seconds % 1 if loop else due / seconds)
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
