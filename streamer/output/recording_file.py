"""Writes a recording as a table."""

from pathlib import Path

import polars as pl

from streamer.formats.recording import Recording


def write_recording(path: Path, recording: Recording) -> None:
    x, y, z = recording.xyz.T
    table = pl.DataFrame({"t": recording.t, "x": x, "y": y, "z": z})
    if recording.mode is not None:
        table = table.with_columns(mode=pl.Series(recording.mode.tolist()))
    with path.open("wb") as out:
        if path.suffix.lower() == ".parquet":
            table.write_parquet(out)
        else:
            table.write_csv(out)
