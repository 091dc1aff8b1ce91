"""Ties each trip's clock to UTC, by an offset that is fixed when it is first needed."""

import time

from streamer.engine.engine import Engine, Output, TripStart
from streamer.formats.text import is_utc
from streamer.live.device import Device
from streamer.live.roster import STALE_S, Roster

REMEMBERED_TRIPS = 4


class Utc:
    def __init__(self, engine: Engine, roster: Roster) -> None:
        self._clocks, self._roster = engine.stream.clocks.state, roster

    def offset(self, device: Device, trip: int, t: float = 0.0) -> float:
        """Takes the trip's newest sample to have been measured now. That is `t`, if the trip is over."""
        if (offset := device.utc_offsets.get(trip)) is not None:
            return offset
        clock = self._clocks[device.row]
        newest = float(clock["last"]) if clock["trip"] == trip else t
        return _keep(device, trip, 0.0 if is_utc(newest) else round(time.time() - newest, 3))

    def begin_trip(self, device: Device, start: TripStart) -> None:
        if start.before is not None and start.before < start.t and is_utc(start.before) == is_utc(start.t):
            # In a backlog this is a gap on the same clock. Live, so long a gap in no time is the clock jumping.
            offset = device.utc_offsets.get(start.trip - 1)
            if offset is None:
                _keep(device, start.trip - 1, self.offset(device, start.trip, start.t))
            elif abs(start.before + offset - time.time()) > STALE_S:
                _keep(device, start.trip, offset)

    def stamp(self, output: Output) -> None:
        roster = self._roster
        for prediction, trip in zip(output.predictions, output.prediction_trips, strict=True):
            prediction.utc = prediction.t + self.offset(roster[prediction.device], trip, prediction.t)
        for leg, trip in zip(output.legs, output.leg_trips, strict=True):
            offset = self.offset(roster[leg.device], trip, leg.end)
            leg.start_utc, leg.end_utc = round(leg.start + offset, 3), round(leg.end + offset, 3)


def _keep(device: Device, trip: int, offset: float) -> float:
    device.utc_offsets[trip] = offset
    if len(device.utc_offsets) > REMEMBERED_TRIPS:
        del device.utc_offsets[min(device.utc_offsets)]
    return offset
