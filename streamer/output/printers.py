"""Prints the results of recordings, one after another, in a chosen format."""

from collections.abc import Sequence
from typing import IO, Protocol

from streamer.engine.engine import Output
from streamer.engine.results import Leg
from streamer.formats.wallclock import WallClock
from streamer.output.legs_table import print_legs
from streamer.output.writers import JsonLines, LegCsv, PredictionCsv


class Printer(Protocol):
    """A printer of the engine's output. A recording that fails is never finished."""

    needs_predictions: bool

    def begin(self, title: str) -> None: ...

    def add(self, output: Output, clock: WallClock | None) -> None: ...

    def finish(self) -> None: ...


def new_printer(format: str, modes: Sequence[str], out: IO[str]) -> Printer:
    if format == "jsonl":
        return _PredictionPrinter(JsonLines(out))
    if format == "csv":
        return _PredictionPrinter(PredictionCsv(out, modes))
    if format == "diary":
        return _LegPrinter(LegCsv(out))
    return _LegPrinter(diary=None)


class _PredictionPrinter:
    """A printer of each prediction, as it comes."""

    needs_predictions = True

    def __init__(self, writer: JsonLines | PredictionCsv) -> None:
        self._writer = writer

    def begin(self, title: str) -> None:
        pass

    def add(self, output: Output, clock: WallClock | None) -> None:
        if clock:
            for prediction in output.predictions:
                prediction.utc = clock.utc(prediction.t)
        self._writer.write(output.predictions)

    def finish(self) -> None:
        pass


class _LegPrinter:
    """A printer of a whole recording's legs: in the diary, or else as a table."""

    needs_predictions = False

    def __init__(self, diary: LegCsv | None) -> None:
        self._diary = diary
        self.begin("")

    def begin(self, title: str) -> None:
        self._title = title
        self._legs: list[Leg] = []
        self._clock: WallClock | None = None

    def add(self, output: Output, clock: WallClock | None) -> None:
        self._legs += output.legs
        self._clock = clock

    def finish(self) -> None:
        if self._diary:
            self._diary.write(self._legs, self._clock)
        else:
            print_legs(self._title, self._legs, self._clock)
