"""Prints the results of recordings, one after another, in a chosen format."""

from collections.abc import Sequence
from typing import IO, Protocol

from streamer.engine.engine import Output
from streamer.formats.recording import Recording
from streamer.output.writers import JsonLines, PredictionCsv


class Printer(Protocol):
    """A printer of the engine's output. A recording that fails is never finished."""

    needs_predictions: bool

    def begin(self, title: str) -> None: ...

    def add(self, chunk: Recording, output: Output) -> None: ...

    def finish(self) -> None: ...


class PredictionPrinter:
    """A printer of each prediction, as it comes, in "jsonl" or "csv"."""

    needs_predictions = True

    def __init__(self, format: str, modes: Sequence[str], out: IO[str]) -> None:
        self._writer = JsonLines(out) if format == "jsonl" else PredictionCsv(out, modes)

    def begin(self, title: str) -> None:
        pass

    def add(self, chunk: Recording, output: Output) -> None:
        if clock := chunk.clock:
            for prediction in output.predictions:
                prediction.utc = clock.utc(prediction.t)
        self._writer.write(output.predictions)

    def finish(self) -> None:
        pass
