"""`streamer classify`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from streamer.cli.groups import FileOptions
from streamer.cli.options import Files
from streamer.server.settings import ModelFile


def classify(
    files: Files,
    reading: FileOptions,
    format: Annotated[
        Literal["table", "diary", "jsonl", "csv"],
        Option(help="table and diary (CSV) give the legs. jsonl and csv give every prediction."),
    ] = "table",
    plot: Annotated[
        Path | None,
        Option(help="Draw the trip in this .png, .svg or .pdf. Several trips get numbered files."),
    ] = None,
    model: ModelFile = None,
) -> None:
    """Classify recordings, with no broker."""
    # Before NumPy loads: its idle threads would spin on the reader's core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The reader's thread waits this long for each turn while the engine's libraries load.
    sys.setswitchinterval(0.0005)
    from streamer.server.classify import classify_files

    if not classify_files(files, reading.hints(), model, format, plot):
        raise Exit(1)
