"""Ties each track's clock to UTC."""

import time

from streamer.engine.engine import Engine, Output, TrackStart
from streamer.formats.wallclock import is_utc
from streamer.service.registry import STALE_S

REMEMBERED_TRACKS = 4  # of each device


class UtcOffsets:
    """The seconds from each track's clock to UTC. An offset is fixed when it is first needed."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._offsets: dict[str, dict[int, float]] = {}  # by device and track

    def offset(self, device: str, track: int, t: float = 0.0) -> float:
        """The track's newest sample is taken to be from now. If the track is over, that is `t`."""
        try:
            return self._offsets[device][track]
        except KeyError:
            position = self._engine.positions(self._engine.row(device))
        newest = float(position.t) if position.track == track else t
        offset = 0.0 if is_utc(newest) else round(time.time() - newest, 3)
        self._keep(device, track, offset)
        return offset

    def begin_track(self, device: str, start: TrackStart) -> None:
        """A long gap in a backlog is on the same clock. Live, it is the clock jumping."""
        before = start.before
        if before is None or before >= start.t or is_utc(before) != is_utc(start.t):
            return
        earlier = self._offsets.get(device, {}).get(start.track - 1)
        if earlier is None:
            self._keep(device, start.track - 1, self.offset(device, start.track, start.t))
        elif abs(before + earlier - time.time()) > STALE_S:
            self._keep(device, start.track, earlier)

    def stamp(self, output: Output) -> None:
        for prediction, track in zip(output.predictions, output.prediction_tracks, strict=True):
            prediction.utc = prediction.t + self.offset(prediction.device, track, prediction.t)
        for leg, track in zip(output.legs, output.leg_tracks, strict=True):
            offset = self.offset(leg.device, track, leg.end)
            leg.start_utc = round(leg.start + offset, 3)
            leg.end_utc = round(leg.end + offset, 3)

    def forget(self, device: str) -> None:
        self._offsets.pop(device, None)

    def _keep(self, device: str, track: int, offset: float) -> None:
        offsets = self._offsets.setdefault(device, {})
        offsets[track] = offset
        if len(offsets) > REMEMBERED_TRACKS:
            del offsets[min(offsets)]
