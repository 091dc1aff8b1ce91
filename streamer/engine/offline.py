"""Classifies a whole recording."""

from collections.abc import Iterable, Iterator

from streamer.core.samples import Batch, Samples
from streamer.engine.engine import Engine, Output
from streamer.errors import StreamerError
from streamer.model.model import Model


def classify_chunks(model: Model, device: str, chunks: Iterable[Samples]) -> Iterator[Output]:
    """Raises if the recording gives no prediction at all."""
    engine, found = Engine(model, capacity=1), False
    row = engine.devices.row(device)
    for samples in chunks:
        output = engine.push(Batch.of([row], [samples]))
        found |= bool(output.predictions)
        yield output
    last = engine.end(row)
    if not found:
        raise StreamerError(engine.stream.why_nothing(row))
    yield last
