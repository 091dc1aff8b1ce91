"""What a user can say about samples that do not say it themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamer.errors import StreamerError
from streamer.formats.units.acceleration import Unit, parse_unit
from streamer.formats.units.timebase import parse_time_unit


@dataclass(frozen=True)
class Hints:
    unit: Unit | None = None
    time_unit: str | None = None
    rate: float | None = None
    columns: tuple[str, ...] = ()
    day_first: bool | None = None

    @classmethod
    def parse(
        cls,
        unit: str | float | None = None,
        time_unit: str | None = None,
        rate: float | str | None = None,
        columns: str | Sequence[str | int] | None = None,
        day_first: bool | None = None,
    ) -> "Hints":
        names = tuple(
            str(name).strip()
            for name in (columns.split(",") if isinstance(columns, str) else columns or ())
        )
        if len(names) not in (0, 3, 4):
            raise StreamerError(
                "--columns takes the names or numbers of t,x,y,z, or of x,y,z with --rate"
            )
        return cls(
            parse_unit(str(unit)) if unit else None,
            parse_time_unit(str(time_unit)) if time_unit else None,
            None if rate is None else _parse_rate(rate),
            names,
            day_first,
        )


def _parse_rate(given: float | str) -> float:
    try:
        if 0.01 <= (rate := float(str(given).replace(",", "."))) <= 1e6:
            return rate
    except ValueError:
        pass
    raise StreamerError(f"{given!r} is not a rate: give the samples a second")


NO_HINTS = Hints()
