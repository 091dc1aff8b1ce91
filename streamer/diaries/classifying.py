"""Runs the engine over one recording."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from streamer.core.samples import Batch
from streamer.engine.engine import Engine, Output
from streamer.errors import StreamerError
from streamer.formats.recording import Recording
from streamer.model.model import Model
from streamer.output.losses import drop_warnings, hole_warnings, with_holes


class NoPredictionError(StreamerError):
    """A recording could be read, but has no usable window."""


def run_engine(
    model: Model,
    device: str,
    chunks: Iterator[Recording],
    legs_only: bool,
    warn: Callable[[Iterable[str]], None],
) -> Iterator[tuple[Recording, Output]]:
    """Each chunk with its output, and then an empty chunk with the output of the end."""
    second_core = ThreadPoolExecutor(1)  # whose thread ends once it is dropped
    engine = Engine(model, 1, legs_only=legs_only, second_core=second_core)
    row = engine.row(device)
    legs = []
    holes = []
    for chunk in chunks:
        output = engine.push(Batch.of([row], [chunk.samples]))
        legs += output.legs
        holes += output.holes
        yield chunk, output
    last = engine.end(row)
    if not legs and not last.legs:
        raise NoPredictionError(engine.why_nothing(row))
    warn(hole_warnings(with_holes(legs + last.legs, holes + last.holes)))
    warn(drop_warnings(engine.status(row)))
    yield chunk.rows(slice(0)), last
