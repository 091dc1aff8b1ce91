"""Reads the motion files of the Sussex-Huawei Locomotion (SHL) data set, with their labels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.formats.fields import Fields
from streamer.formats.files import cells
from streamer.formats.files.alongside import Alongside
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.ordering import Ordering
from streamer.formats.files.rows import OnProgress, RawChunk, SampleReader
from streamer.formats.files.table_readers import file_table
from streamer.formats.hints import NO_HINTS
from streamer.formats.recording import Recording
from streamer.formats.units.acceleration import SI

MODE_OF_CODE = np.array(
    ["", "still", "walk", "run", "bike", "car", "bus", "train", "subway"], object
)
LABEL_LASTS_MS = 1000
_MOTION = Fields(axes=(1, 2, 3), t=0, time_unit="ms", unit=SI)
_LABEL_TIME = 0
_LABEL_CODE = 1


def is_shl(path: Path) -> bool:
    return path.name.lower().endswith("_motion.txt")


def read_shl(path: Path, progress: OnProgress | None, ordering: Ordering) -> Iterator[RawChunk]:
    label_file = path.with_name("Label.txt")
    labels = Alongside(_labels(label_file)) if label_file.is_file() else None
    with file_table(path, _rule(len(_MOTION.columns))) as table:
        chunks = SampleReader(table, _MOTION, NO_HINTS, path.name).read(progress)
        for raw in ordering(chunks, NO_HINTS):
            if labels:
                raw = raw._replace(recording=_labelled(raw.recording, labels))
            yield raw


def _rule(columns: int) -> HeaderRule:
    wanted = "the columns of the SHL data set"
    return HeaderRule(lambda row: len(row) >= columns, wanted, optional=True)


def _labelled(chunk: Recording, labels: Alongside) -> Recording:
    t, modes = labels.covering(chunk.t)
    latest = np.searchsorted(t, chunk.t, "right") - 1
    covered = (latest >= 0) & (chunk.t - t[latest] < LABEL_LASTS_MS)
    return Recording(chunk.t, chunk.xyz, np.where(covered, modes[latest], ""))


def _labels(path: Path) -> Iterator[tuple[Array, Array]]:
    columns = [_LABEL_TIME, _LABEL_CODE]
    with file_table(path, _rule(len(columns))) as table:
        for number, rows in enumerate(table.chunks(columns, numeric=columns)):
            t = cells.numbers(rows[str(_LABEL_TIME)]).to_numpy()
            code = cells.numbers(rows[str(_LABEL_CODE)]).to_numpy()
            known = np.isin(code, range(len(MODE_OF_CODE))) & np.isfinite(t)
            may_be_a_cut_line = number > 0 and len(rows) <= 1
            if known.any():
                yield t[known], MODE_OF_CODE[code[known].astype(int)]
            elif not may_be_a_cut_line:
                raise StreamerError(
                    "its Label.txt has no labels: each line needs a time and a code from 0 to 8"
                )
