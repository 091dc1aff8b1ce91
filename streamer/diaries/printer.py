"""`classify --format diary`: the rows of a diary by leg, for each recording alone."""

from collections.abc import Iterator
from datetime import timedelta, timezone
from typing import IO

from streamer.core.modes import Taxonomy
from streamer.diaries.collector import Collector
from streamer.diaries.legs import LegRow, leg_rows
from streamer.diaries.merging import merged
from streamer.diaries.table import csv_text
from streamer.diaries.times import ALL_TIME, TimeWriter
from streamer.engine.engine import Output
from streamer.formats.recording import Recording
from streamer.formats.wallclock import DAY_S


class DiaryPrinter:
    """A printer that writes times as each file has them: in its own zone, or with none."""

    needs_predictions = False

    def __init__(self, taxonomy: Taxonomy, out: IO[str]) -> None:
        self._taxonomy = taxonomy
        self._out = out
        self._header = [LegRow._fields]  # it waits for a row, so a failure prints nothing
        self.begin("")

    def begin(self, title: str) -> None:
        self._collector = Collector(self._taxonomy)
        self._device = ""

    def add(self, chunk: Recording, output: Output) -> None:
        self._collector.add(chunk, output)
        if output.legs:
            self._device = output.legs[0].device

    def finish(self) -> None:
        self._out.write(csv_text([*self._header, *self._rows()]))
        self._header = []

    def _rows(self) -> Iterator[LegRow]:
        collector = self._collector
        clock = collector.clock
        zone_s = clock.zone_s if clock else None
        if collector.is_dated and zone_s is not None and abs(zone_s) < DAY_S:
            zone = timezone(timedelta(seconds=zone_s))
            timeline = merged(collector.in_utc(zone))
            yield from leg_rows(self._device, timeline, ALL_TIME, TimeWriter(zone), False)
            return
        for row in leg_rows(self._device, merged(collector.in_own_time()), ALL_TIME, None, False):
            if clock:
                row = row._replace(start_time=clock.text(row.start), end_time=clock.text(row.end))
            yield row
