"""`streamer.diary`."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from typing import Any

from streamer.core.limits import STAY_MINUTES
from streamer.diaries.stored import open_history, stored_timelines
from streamer.diaries.table import Query, make_table
from streamer.diaries.times import Moment
from streamer.errors import StreamerError
from streamer.formats.hints import Hints

PathName = str | PathLike[str]


def diary(
    paths: PathName | Iterable[PathName] | None = None,
    *,
    by: str = "leg",
    device: str | Iterable[str] | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    tz: str | tzinfo | None = None,
    stay: float = STAY_MINUTES,
    holes: bool = False,
    state: PathName | None = None,
    person: str = "folder",
    model: PathName | None = None,
    unit: str | float | None = None,
    time_unit: str | None = None,
    rate: float | None = None,
    columns: str | Sequence[str | int] | None = None,
    day_first: bool | None = None,
) -> list[dict[str, Any]]:
    """The rows of `streamer diary`, from files and folders or else from the history.

    `pandas.DataFrame` takes the result. A recording that cannot be used raises StreamerError.
    """
    devices = [device] if isinstance(device, str) else device or ()
    query = Query.parse(by, devices, start, end, tz, stay, holes)
    if paths is None:
        history = open_history(_path(state or os.environ.get("STREAMER_STATE")), query)
        with closing(history.database):
            return list(make_table(stored_timelines(history, query), query).dicts())
    from streamer.diaries.files import FileSource

    if isinstance(paths, str | PathLike):
        paths = [paths]
    hints = Hints.parse(unit, time_unit, rate, columns, day_first)
    source = FileSource(hints, _path(model), person, on_failure=_raise)
    return list(make_table(source.timelines(list(map(Path, paths)), query), query).dicts())


def _path(name: PathName | None) -> Path | None:
    return Path(name) if name else None


def _raise(error: StreamerError) -> None:
    raise error
