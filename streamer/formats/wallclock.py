"""How a recording's own time maps to the time of day."""

import bisect
from datetime import UTC, datetime
from typing import NamedTuple

from streamer.core.limits import EARLIEST_UTC, LATEST_UTC

DAY_S = 86_400


def is_utc(t: float) -> bool:
    return EARLIEST_UTC <= t < LATEST_UTC


class WallClock(NamedTuple):
    """A map to the time of day: UTC if the zone is known, and otherwise local time.

    From `starts[i]` on, that time is `t + offsets[i]`.
    """

    offsets: tuple[float, ...] = (0.0,)
    starts: tuple[float, ...] = (0.0,)
    zone_s: float | None = None

    @classmethod
    def showing(cls, moment: datetime, t: float) -> WallClock:
        """The clock that shows this moment at `t`."""
        zone = moment.utcoffset()
        if zone is None:
            return cls((moment.replace(tzinfo=UTC).timestamp() - t,))
        return cls((moment.timestamp() - t,), zone_s=zone.total_seconds())

    def at(self, t: float) -> float:
        piece = max(bisect.bisect_right(self.starts, t) - 1, 0)
        return t + self.offsets[piece]

    def utc(self, t: float) -> float | None:
        return None if self.zone_s is None else round(self.at(t), 3)

    def text(self, t: float) -> str:
        """
        >>> WallClock(zone_s=7200).text(1.7e9), WallClock().text(90_000)
        ('2023-11-15 00:13:20+02:00', '01:00:00')
        """
        local = round(self.at(t) + (self.zone_s or 0))
        if not is_utc(local):
            return f"{datetime.fromtimestamp(local % DAY_S, UTC):%H:%M:%S}"
        text = f"{datetime.fromtimestamp(local, UTC):%Y-%m-%d %H:%M:%S}"
        if self.zone_s is None:
            return text
        hours, minutes = divmod(round(abs(self.zone_s)) // 60, 60)
        sign = "-" if self.zone_s < 0 else "+"
        return f"{text}{sign}{hours:02}:{minutes:02}"
