"""The work of `streamer diary`. Reading the history loads neither the engine nor a file reader."""

import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from streamer.diaries.stored import open_history, stored_timelines
from streamer.diaries.table import DeviceTimeline, Query, make_table
from streamer.errors import StreamerError
from streamer.formats.hints import Hints

log = logging.getLogger(__name__)


def print_stored(state: Path | None, query: Query) -> None:
    _print(stored_timelines(open_history(state, query), query), query)


def print_from_files(
    paths: Sequence[Path], query: Query, hints: Hints, model: Path | None, person: str
) -> bool:
    """False if any recording could not be used."""
    from streamer.diaries.files import FileSource

    failures = []

    def report(error: StreamerError) -> None:
        log.error("streamer: %s", error)
        failures.append(error)

    _print(FileSource(hints, model, person, report).timelines(paths, query), query)
    return not failures


def _print(timelines: Iterable[DeviceTimeline], query: Query) -> None:
    sys.stdout.writelines(make_table(timelines, query).as_csv())
