import sys
from typing import Annotated, Literal

from typer import Exit, Option

from streamer.cli.options import Files, ModelFile, distinct_stems
from streamer.cli.terminal import log
from streamer.errors import StreamerError, about
from streamer.progress import progress


def classify(
    files: Files,
    format: Annotated[
        Literal["table", "jsonl", "csv"], Option(help="A table of legs, or every prediction as jsonl or csv.")
    ] = "table",
    model: ModelFile = None,
) -> None:
    """Classify recordings, with no broker."""
    from streamer.cli.legs_table import print_legs
    from streamer.engine.offline import classify_chunks
    from streamer.formats.files import read_chunks
    from streamer.formats.tables import JsonLines, PredictionCsv
    from streamer.model.model import Model

    loaded, failed = Model.load(model), False
    writer = (
        JsonLines(sys.stdout) if format == "jsonl" else PredictionCsv(sys.stdout, loaded.description.modes)
    )
    for file, device in zip(files, distinct_stems(files), strict=True):
        legs = []
        try:
            with about(file), progress(file.name) as advance:
                for output in classify_chunks(
                    loaded, device, (part.samples for part in read_chunks(file, advance))
                ):
                    legs += output.legs
                    if format != "table":
                        writer.write(output.predictions)
        except StreamerError as error:
            log.error("streamer: %s", error)  # and on to the other files
            failed = True
        else:
            if format == "table":
                print_legs(str(file), legs)
    raise Exit(int(failed))
