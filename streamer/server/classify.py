"""The work of `streamer classify`: the engine over files, with no broker.

Whatever loads numba is imported late, so that the files are being read meanwhile.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.errors import StreamerError, about
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.inputs.paths import by_device
from streamer.inputs.read_ahead import ReadAhead
from streamer.progress import progress

if TYPE_CHECKING:
    from streamer.engine.engine import Output
    from streamer.model.model import Model
    from streamer.output.trip_plot import TripPlot

log = logging.getLogger(__name__)


def classify_files(
    files: Sequence[Path],
    hints: Hints,
    model_file: Path | None,
    format: str,
    plot: Path | None,
) -> bool:
    """Print the results. False if any recording could not be classified."""
    recordings = [(device, path) for device, paths in by_device(files).items() for path in paths]
    with ReadAhead([path for _, path in recordings], hints) as reader:
        from streamer.model.model import Model
        from streamer.output.printers import new_printer

        model = Model.load(model_file)
        modes = model.description.modes
        printer = new_printer(format, modes, sys.stdout)
        legs_only = not (printer.needs_predictions or plot)
        all_classified = True
        for number, (device, path) in enumerate(recordings, 1):
            picture = _new_plot(plot, number, len(recordings), modes) if plot else None
            printer.begin(str(path))
            try:
                with about(path), progress(path.name) as advance:
                    chunks = reader.next_file(advance)
                    for chunk, output in _run_engine(model, device, chunks, legs_only):
                        printer.add(output, chunk.clock)
                        if picture:
                            picture.add(chunk, output)
            except StreamerError as error:
                log.error("streamer: %s", error)
                all_classified = False
                continue
            printer.finish()
            if picture:
                picture.save(path.name)
        return all_classified


def _new_plot(path: Path, number: int, count: int, modes: Sequence[str]) -> TripPlot:
    from streamer.output.trip_plot import TripPlot

    if count > 1:
        path = path.with_stem(f"{path.stem}-{number}")
    return TripPlot(path, modes)


def _run_engine(
    model: Model,
    device: str,
    chunks: Iterator[Recording],
    legs_only: bool,
) -> Iterator[tuple[Recording, Output]]:
    """Each chunk with its output, and then an empty chunk with the output of the end."""
    from streamer.core.samples import Batch
    from streamer.engine.engine import Engine

    engine = Engine(model, 1, legs_only=legs_only)
    row = engine.row(device)
    legs = 0
    for chunk in chunks:
        output = engine.push(Batch.of([row], [chunk.samples]))
        legs += len(output.legs)
        yield chunk, output
    last = engine.end(row)
    if not legs and not last.legs:
        raise StreamerError(engine.why_nothing(row))
    yield chunk.rows(slice(0)), last
