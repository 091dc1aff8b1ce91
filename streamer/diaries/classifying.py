"""Runs the engine over one recording."""

from collections.abc import Iterator

from streamer.core.samples import Batch
from streamer.engine.engine import Engine, Output
from streamer.errors import StreamerError
from streamer.formats.recording import Recording
from streamer.model.model import Model


class NoPredictionError(StreamerError):
    """A recording could be read, but has no usable window."""


def run_engine(
    model: Model, device: str, chunks: Iterator[Recording], legs_only: bool
) -> Iterator[tuple[Recording, Output]]:
    """Each chunk with its output, and then an empty chunk with the output of the end."""
    engine = Engine(model, 1, legs_only=legs_only)
    row = engine.row(device)
    legs = 0
    for chunk in chunks:
        output = engine.push(Batch.of([row], [chunk.samples]))
        legs += len(output.legs)
        yield chunk, output
    last = engine.end(row)
    if not legs and not last.legs:
        raise NoPredictionError(engine.why_nothing(row))
    yield chunk.rows(slice(0)), last
