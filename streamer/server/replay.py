"""Replays recordings from disk: the work of `streamer replay`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device, device_named_after
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.inputs.paths import by_device, read_recording
from streamer.inputs.sources import Source, with_devices_apart
from streamer.mqtt.topics import Topics
from streamer.progress import progress
from streamer.replay.playlist import Playlist
from streamer.replay.replay import Replay
from streamer.server.broker import find_broker
from streamer.server.readiness import wait_for_service
from streamer.server.settings import BrokerSettings
from streamer.server.signals import stop_on_signals

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ReplaySettings:
    """The options of one replay."""

    speed: float  # infinite to go as fast as the consumer answers
    mqtt: BrokerSettings
    hints: Hints
    device: str | None
    copies: int
    loop: bool
    labels: bool
    qos: int


def replay_files(files: Sequence[Path], settings: ReplaySettings) -> None:
    find_broker(settings.mqtt)  # a mistyped option shows before the files are read
    playlists = _read_playlists(files, settings)
    if settings.labels and not any(playlist.has_labels for playlist in playlists):
        raise StreamerError("there are no labels to send: add a mode column, or leave out --labels")
    wait_for_service(settings.mqtt)
    address = find_broker(settings.mqtt)  # a service that has just started may have its own
    player = Replay(address, Topics(settings.mqtt.prefix), playlists, settings.qos)
    seconds = max(1.0, *(playlist.seconds for playlist in playlists))
    with progress("Replaying") as advance:

        def show(played: float) -> None:
            share = played / seconds
            advance(share % 1 if settings.loop else share)

        stop = stop_on_signals()  # only now, so that Ctrl-C can interrupt the reading
        player.play(settings.speed, settings.loop, stop, show)
    log.info("%s predictions came back.", f"{player.answers.predictions.total():,}")


def _read_playlists(files: Sequence[Path], settings: ReplaySettings) -> list[Playlist]:
    streams: dict[str, list[Source]] = {}
    if settings.device is None:
        for name, sources in with_devices_apart(by_device(files), settings.hints).items():
            streams.setdefault(device_named_after(name), []).extend(sources)
    else:
        paths = chain.from_iterable(by_device(files).values())
        streams[settings.device] = list(map(Source, paths))
    playlists = []
    for device, sources in streams.items():
        devices = _copies(device, settings.copies)
        recordings = [read_for_replay(one.path, one.hints(settings.hints)) for one in sources]
        playlists.append(Playlist(devices, recordings, settings.labels))
    return playlists


def read_for_replay(path: Path, hints: Hints) -> Recording:
    """With --start its times become UTC, since the service dates any others by their arrival."""
    recording = read_recording(path, hints)
    if not hints.started:
        return recording
    t = recording.t - recording.t[0] + hints.started.timestamp()
    return replace(recording, t=t, clock=None)


def _copies(device: str, count: int) -> list[str]:
    if count == 1:
        return [checked_device(device)]
    return [checked_device(f"{device}-{number}") for number in range(1, count + 1)]
