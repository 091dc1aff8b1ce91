"""The work of `streamer classify`: the engine over files, with no broker.

Whatever loads numba is imported late, so that the files are being read meanwhile.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.errors import StreamerError, about
from streamer.formats.files.ordering import OutOfOrderError
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.inputs.paths import by_device
from streamer.inputs.read_ahead import ReadAhead
from streamer.output.text import printable
from streamer.progress import progress

if TYPE_CHECKING:
    from streamer.engine.engine import Output
    from streamer.model.model import Model
    from streamer.output.printers import Printer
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
    # Legs are printed at the end, so a file that turns out to be unsorted can be begun again.
    trust_order = format in ("table", "diary")
    with ReadAhead([path for _, path in recordings], hints, trust_order) as reader:
        from streamer.model.model import Model
        from streamer.output.legs_table import LegsTable
        from streamer.output.printers import new_printer

        model = Model.load(model_file)
        modes = model.description.modes
        printer = LegsTable() if format == "table" else new_printer(format, modes, sys.stdout)
        all_classified = True
        for number, (device, path) in enumerate(recordings, 1):
            plot_file = _numbered(plot, number, len(recordings))
            arguments = model, device, path, reader, printer, plot_file
            try:
                all_classified &= _classify_file(*arguments)
            except OutOfOrderError:
                all_classified &= _classify_file(*arguments)
        return all_classified


def _numbered(path: Path | None, number: int, count: int) -> Path | None:
    if path and count > 1:
        return path.with_stem(f"{path.stem}-{number}")
    return path


def _classify_file(
    model: Model,
    device: str,
    path: Path,
    reader: ReadAhead,
    printer: Printer,
    plot: Path | None,
) -> bool:
    """Print the results of the reader's next file, or why there are none."""
    picture = _new_plot(plot, model) if plot else None
    legs_only = not (printer.needs_predictions or plot)
    warnings: list[str] = []
    printer.begin(str(path))
    try:
        with about(path), progress(path.name) as advance:
            chunks = reader.next_file(advance)
            for chunk, output in _run_engine(model, device, chunks, legs_only, warnings.extend):
                printer.add(output, chunk.clock)
                if picture:
                    picture.add(chunk, output)
    except StreamerError as error:
        log.error("streamer: %s", error)
        return False
    printer.finish()
    for warning in warnings:
        log.warning("%s: %s", printable(str(path)), warning)
    if picture:
        picture.save(path.name)
    return True


def _new_plot(path: Path, model: Model) -> TripPlot:
    from streamer.output.trip_plot import TripPlot

    return TripPlot(path, model.description.modes)


def _run_engine(
    model: Model,
    device: str,
    chunks: Iterator[Recording],
    legs_only: bool,
    warn: Callable[[Iterable[str]], None],
) -> Iterator[tuple[Recording, Output]]:
    """Each chunk with its output, and then an empty chunk with the output of the end."""
    from streamer.core.samples import Batch
    from streamer.engine.engine import Engine
    from streamer.output.losses import drop_warnings, hole_warnings, with_holes

    engine = Engine(model, 1, legs_only=legs_only)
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
        raise StreamerError(engine.why_nothing(row))
    warn(hole_warnings(with_holes(legs + last.legs, holes + last.holes)))
    warn(drop_warnings(engine.status(row)))
    yield chunk.rows(slice(0)), last
