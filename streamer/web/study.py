"""The study at a glance: how complete each device's days are, and the time in each mode."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from sqlite3 import OperationalError
from typing import Any, NamedTuple, Self

import numpy as np

from streamer.core.modes import usual_families
from streamer.diaries.times import CALENDAR, date_at, day_span, parse_period, parse_zone
from streamer.errors import StreamerError
from streamer.output.palette import colour
from streamer.storage.history.reader import History
from streamer.storage.history.summary.summariser import Summariser
from streamer.storage.history.summary.totals import totals_of
from streamer.timeline.spans import Span, seconds_within
from streamer.web.roster import Roster

USUAL_DAYS = 30
MAX_DAYS = 366
CATCH_UP_S = 0.3  # that a request gives to summarising


class Period(NamedTuple):
    """Whole days in one zone."""

    dates: list[date]
    days: list[Span]

    @classmethod
    def parse(cls, start: str | None, end: str | None, tz: str) -> Self:
        zone = parse_zone(tz)
        asked = parse_period(start or None, end or None, zone)
        if (start and asked.start < CALENDAR.start) or (end and not 0 < asked.end < CALENDAR.end):
            raise StreamerError("choose dates from 1970 to 2099")
        last = date_at(asked.end - 1 if end else time.time(), zone)
        first = last - timedelta(USUAL_DAYS - 1)
        if start:
            first = date_at(min(asked.start, CALENDAR.end), zone)
        count = (last - first).days + 1
        if not 0 < count <= MAX_DAYS:
            raise StreamerError(f"choose from 1 to {MAX_DAYS} days: check `from` and `to`")
        dates = [first + timedelta(days) for days in range(count)]
        return cls(dates, [day_span(day, zone) for day in dates])


def study_of(
    history: History, roster: Roster, names: Sequence[str], period: Period, order: str, page: slice
) -> dict[str, Any]:
    """The totals are of all these devices, and the rows of one page of them."""
    if order not in ("device", "missing"):
        raise StreamerError("order must be device or missing")
    summariser = Summariser(history)
    with history.database.explaining():
        with suppress(OperationalError):  # a full disk must not hide what is stored
            summariser.work(CATCH_UP_S)
        outdated = summariser.outdated()
        usable, modes = totals_of(history.database, names, period.days)
    lengths = np.array([max(day.seconds, 1) for day in period.days])
    shares = (usable / lengths).clip(0, 1).round(4)
    elapsed = max(seconds_within(period.days, 0, time.time()), 1)
    overall = (usable.sum(axis=1) / elapsed).clip(0, 1).round(4)
    places = np.argsort(overall, kind="stable") if order == "missing" else np.arange(len(names))
    rows = roster.rows([names[place] for place in places[page]])
    for row, place in zip(rows, places[page], strict=True):
        row["days"] = shares[place].tolist()
        row["completeness"] = overall.item(place)
    return {
        "dates": period.dates,
        "devices": rows,
        "matching": len(names),
        "with_data": int(usable.any(axis=1).sum()),
        "usable_seconds": round(float(usable.sum()), 2),
        "split": [
            {"mode": mode, "seconds": round(modes[mode], 2), "colour": colour(mode)}
            for mode in usual_families(mode for mode in modes if modes[mode] > 0)
        ],
        "outdated": outdated,
    }
