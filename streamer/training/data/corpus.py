"""Labelled recordings, as stretches of one mode each."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S
from streamer.core.modes import USUAL_FAMILIES, Taxonomy, usual_families
from streamer.core.samples import Array, Samples
from streamer.core.windows import Windowing
from streamer.engine.table import admitted, stream_features
from streamer.errors import StreamerError
from streamer.formats.recording import Recording
from streamer.inputs.paths import read_recording
from streamer.model.description import MAX_MODES
from streamer.training.data.manifest import ManifestRow, read_manifest
from streamer.training.parallel import run_all

STRAY_S = 15  # less of a mode than this is most likely a slip

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stretch:
    """A part of a recording that has one label.

    Its clock starts at 0 and only rises. Gaps are still gaps, but short ones.
    """

    samples: Samples
    mode: str
    recording: str
    subject: str
    source: str
    placement: str = ""

    @property
    def seconds(self) -> float:
        return float(self.samples.t[-1] - self.samples.t[0])

    @cached_property
    def rate(self) -> float:
        """Between its gaps."""
        steps = np.diff(self.samples.t)
        unbroken = steps[steps <= MAX_GAP_S]
        return float(1 / unbroken.mean()) if len(unbroken) else 1 / MAX_GAP_S

    def with_samples(self, t: Array, xyz: Array) -> Stretch:
        return replace(self, samples=Samples(t, xyz))

    def part(self, start: float, seconds: float) -> Stretch:
        t, xyz = self.samples
        first, end = np.searchsorted(t, (start, start + seconds))
        return self.with_samples(t[first:end] - t[first], xyz[first:end])

    def pieces(self, longest: float, shortest: float) -> list[Stretch]:
        starts = np.arange(0, self.seconds - shortest + 0.1, longest)
        return [self.part(start, longest) for start in starts]


class Corpus(NamedTuple):
    """Labelled stretches, and the modes that a model of them is to have."""

    stretches: list[Stretch]
    taxonomy: Taxonomy
    known: tuple[str, ...] = ()  # the modes of the model that training starts from

    @property
    def modes(self) -> tuple[str, ...]:
        return self.taxonomy.modes

    @property
    def hours(self) -> float:
        return sum(stretch.seconds for stretch in self.stretches) / 3600

    def recording_numbers(self) -> dict[str, int]:
        names = dict.fromkeys(stretch.recording for stretch in self.stretches)
        return {name: number for number, name in enumerate(names)}


def load_corpus(
    folder: Path, modes: Sequence[str], windowing: Windowing, base: Taxonomy | None = None
) -> Corpus:
    """The stretches of `modes`, or of all modes, that hold a whole window.

    The modes of a `base` model come first, whether or not there are stretches of them.
    """
    wanted = [mode.lower() for mode in modes]
    known = base.family_of if base else {}
    jobs = [(folder, row, windowing) for row in read_manifest(folder)]
    by_recording = run_all("Reading", _read_stretches, jobs, threads=True)
    stretches = _rail_as_train(list(chain.from_iterable(by_recording)), wanted, known)
    learnt = _modes_to_learn(stretches, wanted, fewest=1 if base else 2)
    taxonomy = Taxonomy(known | usual_families(learnt - known.keys()))
    if not learnt:
        raise StreamerError("none of its recordings has a label and lasts a window: record more")
    if not 2 <= len(taxonomy.modes) <= MAX_MODES:
        found = ", ".join(taxonomy.modes)[:80]
        raise StreamerError(
            f"telling modes apart takes 2 to {MAX_MODES} labelled ones, and there is: {found}"
        )
    kept = [stretch for stretch in stretches if stretch.mode in learnt]
    return Corpus(kept, taxonomy, tuple(known))


def _rail_as_train(
    stretches: list[Stretch], wanted: list[str], known: Collection[str]
) -> list[Stretch]:
    """Where train is learnt, it stands for each rail mode that was not asked for."""
    present = {stretch.mode for stretch in stretches}
    others = present - {"train", *wanted, *known}
    rail = {mode for mode in others if USUAL_FAMILIES.get(mode) == "rail"}
    if not rail or "train" not in (wanted or {*present, *known}):
        return stretches
    log.info(
        "Counting %s as train; name them in --modes to keep them apart.",
        " and ".join(sorted(rail)),
    )
    return [replace(one, mode="train") if one.mode in rail else one for one in stretches]


def _modes_to_learn(stretches: list[Stretch], wanted: list[str], fewest: int) -> set[str]:
    seconds: dict[str, float] = {}
    for stretch in stretches:
        seconds[stretch.mode] = seconds.get(stretch.mode, 0) + stretch.seconds
    present = set(seconds)
    absent = [mode for mode in wanted if mode not in present]
    if absent:
        raise StreamerError(
            f"the corpus has no usable {', '.join(absent)}: it has {', '.join(sorted(present))}"
        )
    if wanted:
        return set(wanted)
    stray = {mode for mode in present if seconds[mode] < STRAY_S}
    if not stray or len(present - stray) < fewest:
        return present
    log.warning(
        "Leaving out %s, with under %d s each; --modes can name them.",
        ", ".join(sorted(stray)),
        STRAY_S,
    )
    return present - stray


def _read_stretches(folder: Path, row: ManifestRow, windowing: Windowing) -> list[Stretch]:
    recording = read_recording(folder / row.file, row.hints)
    placement = row.placement.lower()
    stretches = []
    problem = "none of it is labelled"
    for mode, span in _labelled_spans(recording, row):
        samples = Samples(recording.t[span], recording.xyz[span])
        try:
            _require_a_window(samples, windowing)
        except StreamerError as error:
            problem = str(error)
            continue
        stretches.append(
            Stretch(_tidied(samples), mode, row.file, row.subject, row.source, placement)
        )
    if not stretches:
        log.warning("Leaving out %s: %s", row.file, problem)
    return stretches


def _labelled_spans(recording: Recording, row: ManifestRow) -> list[tuple[str, slice]]:
    if row.mode:
        return [(row.mode.lower(), slice(None))]
    labels = recording.mode
    if labels is None:
        raise StreamerError(
            f"{row.file} has no mode: give one in the manifest, or a mode column in the file"
        )
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    edges = [0, *changes.tolist(), len(labels)]
    return [(labels[start], slice(start, end)) for start, end in pairwise(edges) if labels[start]]


def _require_a_window(samples: Samples, windowing: Windowing) -> None:
    """Raise, with the engine's reason, unless the samples give a window."""
    next(stream_features(samples.chunks(4096), ["a_mean"], windowing))


def _tidied(samples: Samples) -> Samples:
    t, xyz = admitted(samples)
    steps = np.diff(t, prepend=t[0])
    steps[(steps < 0) | (steps > MAX_GAP_S)] = 1.5 * MAX_GAP_S
    return Samples(steps.cumsum(), xyz)
