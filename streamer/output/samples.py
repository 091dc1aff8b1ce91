"""Writes a recording as a table."""

from pathlib import Path

import polars as pl

from streamer.formats.recording import Recording


def write_recording(path: Path, recording: Recording) -> None:
    table = pl.DataFrame({"t": recording.t, **dict(zip("xyz", recording.xyz.T, strict=True))})
    if recording.mode is not None:
        table = table.with_columns(mode=pl.Series(recording.mode.tolist()))
    with path.open("wb") as out:
        table.write_parquet(out) if path.suffix.lower() == ".parquet" else table.write_csv(out)
