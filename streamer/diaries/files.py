"""The timelines that a diary needs, from files and folders."""

import logging
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from streamer.diaries.classifying import NoPredictionError, run_engine
from streamer.diaries.collector import Collector
from streamer.diaries.merging import merged
from streamer.diaries.overlaps import TwoPeopleError, check_one_person
from streamer.diaries.people import by_person
from streamer.diaries.search import OnFailure, Search
from streamer.diaries.table import DeviceTimeline, Query
from streamer.diaries.times import ALL_TIME
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.inputs.read_ahead import ReadAhead
from streamer.inputs.sources import Source, with_devices_apart
from streamer.model.model import Model
from streamer.progress import progress
from streamer.storage.recordings.layout import is_samples_part

log = logging.getLogger(__name__)


class FileSource:
    """A source of timelines that classifies recordings. One that fails costs the others nothing."""

    def __init__(
        self, hints: Hints, model: Path | None, person: str, on_failure: OnFailure
    ) -> None:
        self._hints = hints
        self._model = Model.load(model)
        self._person = person
        self._on_failure = on_failure

    def timelines(self, paths: Sequence[Path], query: Query) -> Iterator[DeviceTimeline]:
        search = Search(self._hints, self._on_failure)
        found = [one for path in paths for one in search.under(path)]
        everyone = with_devices_apart(by_person(found, self._person), self._hints)
        people = _chosen(everyone, query.devices)
        with ReadAhead([one for own in people.values() for one in own], self._hints) as reader:
            for device, own in people.items():
                collectors = self._classified(device, own, reader)
                try:
                    yield from _timelines(device, collectors, query)
                except TwoPeopleError as error:
                    self._on_failure(error)

    def _classified(
        self, device: str, sources: Sequence[Source], reader: ReadAhead
    ) -> dict[Path, Collector]:
        collectors = {}
        for source in sources:
            path = source.path
            collector = Collector(self._model.description.taxonomy)
            try:
                with progress(path.name) as advance:
                    chunks = reader.next_file(advance)
                    warn = partial(_warn_of_losses, path)
                    for chunk, output in run_engine(self._model, device, chunks, True, warn):
                        collector.add(chunk, output)
            except StreamerError as error:
                # The service records whatever comes, so a brief or refused capture is usual.
                if isinstance(error, NoPredictionError) and is_samples_part(path):
                    log.warning("%s gives no leg: %s", path, error)
                else:
                    self._on_failure(StreamerError(f"{source}: {error}"))
                    continue
            collectors[path] = collector
        return collectors


def _warn_of_losses(path: Path, warnings: Iterable[str]) -> None:
    for warning in warnings:
        log.warning("%s: %s", path, warning)


def _chosen(people: dict[str, list[Source]], devices: Sequence[str]) -> dict[str, list[Source]]:
    for device in devices:
        if device not in people:
            names = textwrap.shorten(", ".join(people), 100, placeholder=" ...")
            raise StreamerError(
                f"none of the recordings is of {device[:40]!r}: choose from {names or 'others'}"
            )
    return {device: people[device] for device in devices or people}


def _timelines(
    device: str, collectors: dict[Path, Collector], query: Query
) -> Iterator[DeviceTimeline]:
    """One of all that have a date. Nothing says where the others lie, so each stands alone."""
    dated = {path: one.in_utc(query.zone) for path, one in collectors.items() if one.is_dated}
    check_one_person(device, dated)
    if dated:
        yield DeviceTimeline(device, merged([run for runs in dated.values() for run in runs]))
    for path, collector in collectors.items():
        if path in dated:
            continue
        if query.period == ALL_TIME:
            log.warning("%s has no date, so its rows have no times.", path)
            yield DeviceTimeline(device, merged(collector.in_own_time()), is_dated=False)
        else:
            log.warning("%s has no date, so it is left out of a diary of a period.", path)
