"""What a user can say about samples that do not say it themselves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from streamer.errors import StreamerError
from streamer.formats.units.acceleration import Unit, parse_unit
from streamer.formats.units.timebase import parse_time_unit

_LOWEST_RATE_HZ = 0.01
_HIGHEST_RATE_HZ = 1e6


@dataclass(frozen=True)
class Hints:
    """The options that say how to read samples. What they leave out is told from the samples."""

    unit: Unit | None = None
    time_unit: str | None = None
    rate: float | None = None
    columns: tuple[str, ...] = ()
    day_first: bool | None = None
    started: datetime | None = None  # at the first sample
    only: str | None = None  # the device or sensor whose rows are wanted

    @classmethod
    def parse(
        cls,
        unit: str | float | None = None,
        time_unit: str | None = None,
        rate: float | str | None = None,
        columns: str | Sequence[str | int] | None = None,
        day_first: bool | None = None,
        started: str | datetime | None = None,
        only: str | int | None = None,
    ) -> Hints:
        names = () if columns is None else _parse_columns(columns)
        return cls(
            unit=parse_unit(str(unit)) if unit else None,
            time_unit=parse_time_unit(str(time_unit)) if time_unit else None,
            rate=None if rate is None else _parse_rate(rate),
            columns=names,
            day_first=day_first,
            started=_parse_start(str(started)) if started else None,
            only=None if only is None else str(only).strip(),
        )


def _parse_columns(given: str | Sequence[str | int]) -> tuple[str, ...]:
    columns = given.split(",") if isinstance(given, str) else given
    if len(columns) not in (0, 3, 4):
        raise StreamerError(
            "--columns takes the names or numbers of t,x,y,z, or of x,y,z with --rate"
        )
    return tuple(str(name).strip() for name in columns)


def _parse_rate(given: float | str) -> float:
    with suppress(ValueError):
        rate = float(str(given).replace(",", "."))
        if _LOWEST_RATE_HZ <= rate <= _HIGHEST_RATE_HZ:
            return rate
    raise StreamerError(f"{given!r} is not a rate: give the samples a second")


def _parse_start(given: str) -> datetime:
    with suppress(ValueError):
        start = datetime.fromisoformat(given.strip())
        if 2002 <= start.year < 2099:
            return start
    raise StreamerError(
        f"{given[:40]!r} is not a start: give a date and time from 2002 on, "
        "such as 2024-03-14T09:15:20 or 2024-03-14T09:15:20+01:00"
    )


NO_HINTS = Hints()
