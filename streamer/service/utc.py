"""Ties each track's clock to UTC, by an offset that is fixed when it is first needed."""

import time

from streamer.engine.engine import Engine, Output, TrackStart
from streamer.formats.wallclock import is_utc
from streamer.service.device import Device
from streamer.service.registry import STALE_S, Registry

REMEMBERED_TRIPS = 4


class Utc:
    def __init__(self, engine: Engine, registry: Registry) -> None:
        self._clocks, self._registry = engine.stream.clocks.state, registry

    def offset(self, device: Device, track: int, t: float = 0.0) -> float:
        """Takes the track's newest sample to have been measured now. That is `t`, if the track is over."""
        if (offset := device.utc_offsets.get(track)) is not None:
            return offset
        clock = self._clocks[device.row]
        newest = float(clock["last"]) if clock["track"] == track else t
        return _keep(device, track, 0.0 if is_utc(newest) else round(time.time() - newest, 3))

    def begin_track(self, device: Device, start: TrackStart) -> None:
        if (
            start.before is not None
            and start.before < start.t
            and is_utc(start.before) == is_utc(start.t)
        ):
            # In a backlog this is a gap on the same clock. Live, so long a gap in no time is the clock jumping.
            offset = device.utc_offsets.get(start.track - 1)
            if offset is None:
                _keep(device, start.track - 1, self.offset(device, start.track, start.t))
            elif abs(start.before + offset - time.time()) > STALE_S:
                _keep(device, start.track, offset)

    def stamp(self, output: Output) -> None:
        registry = self._registry
        for prediction, track in zip(output.predictions, output.prediction_tracks, strict=True):
            prediction.utc = prediction.t + self.offset(
                registry[prediction.device], track, prediction.t
            )
        for leg, track in zip(output.legs, output.leg_tracks, strict=True):
            offset = self.offset(registry[leg.device], track, leg.end)
            leg.start_utc, leg.end_utc = round(leg.start + offset, 3), round(leg.end + offset, 3)


def _keep(device: Device, track: int, offset: float) -> float:
    device.utc_offsets[track] = offset
    if len(device.utc_offsets) > REMEMBERED_TRIPS:
        del device.utc_offsets[min(device.utc_offsets)]
    return offset
