"""The work of `streamer classify`: the engine over files, with no broker.

Whatever loads numba is imported late, so that the files are being read meanwhile.
"""

import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.errors import StreamerError, about
from streamer.formats.files.ordering import OutOfOrderError
from streamer.formats.hints import Hints
from streamer.inputs.paths import by_device
from streamer.inputs.read_ahead import ReadAhead
from streamer.inputs.sources import Source, with_devices_apart
from streamer.output.text import printable
from streamer.progress import progress

if TYPE_CHECKING:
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
    sources = with_devices_apart(by_device(files), hints)
    recordings = [(device, source) for device, own in sources.items() for source in own]
    # Legs are printed at the end, so a file that turns out to be unsorted can be begun again.
    trust_order = format in ("table", "diary")
    with ReadAhead([source for _, source in recordings], hints, trust_order) as reader:
        from streamer.model.model import Model

        model = Model.load(model_file)
        printer = _new_printer(format, model)
        all_classified = True
        for number, (device, source) in enumerate(recordings, 1):
            plot_file = _numbered(plot, number, len(recordings))
            arguments = model, device, source, reader, printer, plot_file
            try:
                all_classified &= _classify_file(*arguments)
            except OutOfOrderError:
                all_classified &= _classify_file(*arguments)
        return all_classified


def _new_printer(format: str, model: Model) -> Printer:
    from streamer.diaries.printer import DiaryPrinter
    from streamer.output.legs_table import LegsTable
    from streamer.output.printers import PredictionPrinter

    if format == "table":
        return LegsTable()
    if format == "diary":
        return DiaryPrinter(model.description.taxonomy, sys.stdout)
    return PredictionPrinter(format, model.description.modes, sys.stdout)


def _numbered(path: Path | None, number: int, count: int) -> Path | None:
    if path and count > 1:
        return path.with_stem(f"{path.stem}-{number}")
    return path


def _classify_file(
    model: Model,
    device: str,
    source: Source,
    reader: ReadAhead,
    printer: Printer,
    plot: Path | None,
) -> bool:
    """Print the results of the reader's next file, or why there are none."""
    from streamer.diaries.classifying import run_engine

    picture = _new_plot(plot, model) if plot else None
    legs_only = not (printer.needs_predictions or plot)
    warnings: list[str] = []
    printer.begin(str(source))
    try:
        with about(source), progress(source.path.name) as advance:
            chunks = reader.next_file(advance)
            for chunk, output in run_engine(model, device, chunks, legs_only, warnings.extend):
                printer.add(chunk, output)
                if picture:
                    picture.add(chunk, output)
    except StreamerError as error:
        log.error("streamer: %s", error)
        return False
    printer.finish()
    for warning in warnings:
        log.warning("%s: %s", printable(str(source)), warning)
    if picture:
        picture.save(source.path.name)
    return True


def _new_plot(path: Path, model: Model) -> TripPlot:
    from streamer.output.trip_plot import TripPlot

    return TripPlot(path, model.description.modes)
