import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from streamer.cli.groups import FileOptions
from streamer.cli.options import Files, ModelFile
from streamer.cli.terminal import log
from streamer.errors import StreamerError, about
from streamer.progress import progress

if TYPE_CHECKING:
    from streamer.engine.engine import Engine, Output
    from streamer.engine.results import Leg
    from streamer.formats.recording import Recording
    from streamer.inputs.read_ahead import ReadAhead


def classify(
    files: Files,
    reading: FileOptions,
    format: Annotated[
        Literal["table", "diary", "jsonl", "csv"],
        Option(
            help="The legs as a table, or as a diary in CSV; or every prediction as jsonl or csv."
        ),
    ] = "table",
    plot: Annotated[
        Path | None,
        Option(help="Draw the trip in this .png, .svg or .pdf; several get -1, -2 and so on."),
    ] = None,
    model: ModelFile = None,
) -> None:
    """Classify recordings, with no broker."""
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # its idle threads would spin on the reader's core
    from streamer.inputs.paths import by_device
    from streamer.inputs.read_ahead import ReadAhead

    recordings = [(device, path) for device, paths in by_device(files).items() for path in paths]
    with ReadAhead([path for _, path in recordings], reading.hints()) as reader:
        raise Exit(0 if _report(recordings, reader, model, format, plot) else 1)


def _report(
    recordings: list[tuple[str, Path]],
    reader: "ReadAhead",
    model: Path | None,
    format: str,
    plot: Path | None,
) -> bool:
    """False if any of the recordings could not be classified."""
    from streamer.engine.engine import Engine
    from streamer.model.model import Model
    from streamer.output.legs_table import print_legs
    from streamer.output.tables import JsonLines, LegCsv, PredictionCsv

    loaded, failed = Model.load(model), False
    writer = (
        JsonLines(sys.stdout)
        if format == "jsonl"
        else PredictionCsv(sys.stdout, loaded.description.modes)
    )
    diary, legs_only = LegCsv(sys.stdout), format in ("table", "diary") and not plot
    for number, (device, path) in enumerate(recordings, 1):
        legs: list[Leg] = []
        clock = picture = None
        if plot:
            from streamer.output.trip_plot import TripPlot

            target = plot if len(recordings) == 1 else plot.with_stem(f"{plot.stem}-{number}")
            picture = TripPlot(target, loaded.description.modes)
        try:
            with about(path), progress(path.name) as advance:
                for chunk, output in _outputs(
                    Engine(loaded, 1, legs_only=legs_only), device, reader.next_file(advance)
                ):
                    legs += output.legs
                    clock = chunk.clock
                    if format in ("jsonl", "csv"):
                        for prediction in output.predictions if clock else ():
                            prediction.utc = clock and clock.utc(prediction.t)
                        writer.write(output.predictions)
                    if picture:
                        picture.add(chunk, output)
        except StreamerError as error:
            log.error("streamer: %s", error)  # and on to the other files
            failed = True
            continue
        if format == "table":
            print_legs(str(path), legs, clock)
        elif format == "diary":
            diary.write(legs, clock)
        if picture:
            picture.save(path.name)
    return not failed


def _outputs(
    engine: "Engine", device: str, chunks: Iterator["Recording"]
) -> Iterator[tuple["Recording", "Output"]]:
    from streamer.core.samples import Batch

    row, found = engine.row(device), False
    for chunk in chunks:
        output = engine.push(Batch.of([row], [chunk.samples]))
        found |= bool(output.legs)
        yield chunk, output
    last = engine.end(row)
    if not (found or last.legs):
        raise StreamerError(engine.stream.why_nothing(row))
    yield chunk.rows(slice(0)), last
