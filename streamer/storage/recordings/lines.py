"""Turns samples, predictions, legs and labels into the CSV lines of a recording."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import asdict, astuple, fields

from streamer.core.samples import Samples
from streamer.engine.results import Leg, Prediction
from streamer.output.text import cell
from streamer.storage.recordings.layout import LabelRow, LegRow, PredictionRow, Row, SampleRows
from streamer.timeline.labels import GivenLabel

MAX_ROUNDED_S = 1e6  # a larger time has no digits to spare at nanoseconds

_text_cell = lru_cache(maxsize=256)(cell)  # the same few modes come again and again


class TrackSamples(NamedTuple):
    """Samples of one track, and what to add to their times to get UTC."""

    samples: Samples
    track: int
    utc_offset: float


class SentLabel(NamedTuple):
    """A label, and when it arrived."""

    label: GivenLabel
    sent_utc: float


def sample_lines(groups: Sequence[Sequence[TrackSamples]]) -> list[memoryview]:
    """Each group's lines."""
    rows = _sample_rows(list(chain.from_iterable(groups)))
    return _lines_of_groups(pl.DataFrame(asdict(rows)), list(map(count_samples, groups)))


def count_samples(chunks: Iterable[TrackSamples]) -> int:
    return sum([len(chunk.samples.t) for chunk in chunks])


def prediction_lines(
    groups: Sequence[Sequence[Prediction]], modes: Sequence[str]
) -> list[memoryview]:
    """Each group's lines."""
    predictions = list(chain.from_iterable(groups))
    columns = []
    for field in fields(PredictionRow):
        values = list(map(attrgetter(field.name), predictions))
        if field.type in (str, str | None):
            cells = [text and _text_cell(text) for text in values]
            columns.append(pl.Series(cells, dtype=pl.String))
        else:
            columns.append(pl.Series(values, dtype=pl.Float64))
    for mode in modes:
        values = [prediction.probabilities.get(mode) for prediction in predictions]
        columns.append(pl.Series(values, dtype=pl.Float64))
    return _lines_of_groups(pl.DataFrame(columns), list(map(len, groups)))


def leg_lines(legs: Iterable[Leg]) -> bytes:
    rows = (
        LegRow(
            mode=leg.mode,
            start=leg.start,
            end=leg.end,
            start_utc=leg.start_utc,
            end_utc=leg.end_utc,
            confidence=leg.confidence,
            coverage=leg.coverage,
        )
        for leg in legs
    )
    return csv_lines(map(astuple, rows))


def label_lines(labels: Iterable[SentLabel]) -> bytes:
    rows = (
        LabelRow(
            start_utc=label.start,
            until_utc=label.until,
            mode=label.mode,
            correction=int(label.correction),
            sent_utc=round(sent_utc, 3),
        )
        for label, sent_utc in labels
    )
    return csv_lines(map(astuple, rows))


def header_line(row: type[Row], modes: Sequence[str] = ()) -> bytes:
    return csv_lines([row.header(modes)])


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in rows:
        writer.writerow([_text_cell(value) if type(value) is str else value for value in row])
    return out.getvalue().encode()


def _lines_of_groups(table: pl.DataFrame, sizes: Sequence[int]) -> list[memoryview]:
    """One table is formatted for all groups, which is far faster than one each."""
    out = io.BytesIO()
    table.write_csv(out, include_header=False)
    text = out.getbuffer()
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    bounds = [0, *line_ends[np.cumsum(sizes) - 1].tolist()]
    return [text[start:end] for start, end in pairwise(bounds)]


def _sample_rows(chunks: Sequence[TrackSamples]) -> SampleRows:
    sizes = [len(chunk.samples.t) for chunk in chunks]
    t = np.concatenate([chunk.samples.t for chunk in chunks])
    x, y, z = np.concatenate([chunk.samples.xyz for chunk in chunks]).T
    offsets = np.repeat([chunk.utc_offset for chunk in chunks], sizes)
    # Rounded to nanoseconds, a time is short to write and the same to the resampler.
    rounded = t.clip(-MAX_ROUNDED_S, MAX_ROUNDED_S).round(9)
    return SampleRows(
        t=np.where(np.abs(t) < MAX_ROUNDED_S, rounded, t),
        x=x,
        y=y,
        z=z,
        utc=(t + offsets).round(3),
        trip=np.repeat([chunk.track for chunk in chunks], sizes),
    )
