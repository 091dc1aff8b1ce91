"""Classifies a dropped file or folder as `classify` does. It runs in a process of its own."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S
from streamer.core.samples import Array, Samples
from streamer.diaries.classifying import run_engine
from streamer.diaries.printer import DiaryPrinter
from streamer.errors import StreamerError, about
from streamer.formats.hints import Hints
from streamer.formats.recording import Recording
from streamer.model.model import Model

if TYPE_CHECKING:
    from streamer.diaries.search import Found

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SAMPLES = 5_000_000  # of one upload
MAX_RECORDINGS = 20
USE_THE_COMMAND = "use `streamer classify`"
_ENDING = re.compile(r"(?<=.)\.\w{1,8}(\.gz)?$", re.IGNORECASE)


class Classified(NamedTuple):
    """A recording with all its results."""

    name: str
    diary: str  # as `classify --format diary` prints it
    warnings: list[str]
    samples: Samples
    hop: float
    # For each prediction.
    ends: Array  # the number of samples up to it
    modes: Array  # places in the model's modes
    probabilities: Array

    def legs(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.diary)))


class Outcome(NamedTuple):
    """What an upload held. A recording that fails costs the others nothing."""

    recordings: list[Classified]
    failures: list[str]


def classify_upload(model_file: Path | None, hints: Hints, path: Path) -> Outcome:
    # These import a table library, which the service's own process does without.
    from streamer.diaries.search import Search
    from streamer.inputs.paths import read_chunks

    model = Model.load(model_file)
    errors: list[StreamerError] = []
    found = Search(hints, errors.append).under(path)
    if len(found) > MAX_RECORDINGS:
        raise StreamerError(f"it holds over {MAX_RECORDINGS} recordings: use `streamer diary`")
    recordings = []
    room = MAX_SAMPLES
    for one in found:
        try:
            with about(one.path):
                _check_unpacked_size(one.path)
                chunks = _limited(read_chunks(one.path, hints), room)
                recordings.append(_classify(model, _name_of(one), chunks))
            room -= len(recordings[-1].samples.t)
        except StreamerError as error:
            errors.append(error)
    return Outcome(recordings, [str(error) for error in errors])


def _name_of(found: Found) -> str:
    if found.path.is_dir():
        return found.path.name
    return found.device or _ENDING.sub("", found.path.name)


def _check_unpacked_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile, NotImplementedError, UnicodeError:
        raise StreamerError("it is damaged: save it again") from None
    if unpacked > MAX_UNPACKED_BYTES:
        raise StreamerError(f"unpacked, it is too large for the page: {USE_THE_COMMAND}")


def _limited(chunks: Iterator[Recording], room: int) -> Iterator[Recording]:
    """Cut where the clock goes back, so that a time names one place in a chunk."""
    for chunk in chunks:
        room -= len(chunk.t)
        if room < 0:
            raise StreamerError(f"it is too large for the page: {USE_THE_COMMAND}")
        restarts = np.flatnonzero(np.diff(chunk.t) < -MAX_GAP_S) + 1
        for first, after in pairwise([0, *restarts, len(chunk.t)]):
            yield chunk.rows(slice(first, after))


def _classify(model: Model, name: str, chunks: Iterator[Recording]) -> Classified:
    description = model.description
    diary = io.StringIO()
    printer = DiaryPrinter(description.taxonomy, diary)
    warnings: list[str] = []
    parts = []
    ends: list[int] = []
    modes = []
    probabilities = []
    count = 0
    for chunk, output in run_engine(model, name, chunks, False, warnings.extend):
        printer.add(chunk, output)
        parts.append(chunk.samples)
        times = [one.t for one in output.predictions]
        ends += (count + np.searchsorted(chunk.t, times, "right")).tolist()
        count += len(chunk.t)
        modes += [description.modes.index(one.mode) for one in output.predictions]
        probabilities += [list(one.probabilities.values()) for one in output.predictions]
    printer.finish()
    return Classified(
        name=name,
        diary=diary.getvalue(),
        warnings=warnings,
        samples=Samples.joined(parts),
        hop=description.hop,
        ends=np.array(ends),
        modes=np.array(modes, np.int16),
        probabilities=np.array(probabilities, np.float32),
    )
