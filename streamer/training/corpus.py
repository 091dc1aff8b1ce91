"""Labelled recordings, as stretches of one mode each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamer.core.limits import MAX_GAP_S
from streamer.core.modes import USUAL_FAMILIES, Taxonomy, usual_families
from streamer.core.samples import Samples
from streamer.core.windows import Windowing
from streamer.engine.table import admitted, stream_features
from streamer.errors import StreamerError
from streamer.inputs.paths import read_recording
from streamer.model.description import MAX_MODES
from streamer.training.manifest import Entry, read_manifest
from streamer.training.parallel import run_all

STRAY_S = 15  # less of a mode than this is most likely a slip
LEVELS = ("source", "subject", "recording")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stretch:
    """Its clock starts at 0 and only rises; gaps are still gaps, but short ones."""

    samples: Samples
    mode: str
    recording: str
    subject: str
    source: str
    in_hand: bool = False

    @property
    def seconds(self) -> float:
        return float(self.samples.t[-1] - self.samples.t[0])

    @property
    def rate(self) -> float:
        return (len(self.samples.t) - 1) / self.seconds

    def part(self, start: float, seconds: float) -> "Stretch":
        first, end = np.searchsorted(self.samples.t, (start, start + seconds))
        t, xyz = self.samples.t[first:end], self.samples.xyz[first:end]
        return replace(self, samples=Samples(t - t[0], xyz))

    def pieces(self, longest: float, shortest: float) -> list["Stretch"]:
        starts = np.arange(0, self.seconds - shortest + 0.1, longest)
        return [self.part(start, longest) for start in starts]


class Corpus(NamedTuple):
    stretches: list[Stretch]
    taxonomy: Taxonomy

    @property
    def modes(self) -> tuple[str, ...]:
        return self.taxonomy.modes

    def recording_numbers(self) -> dict[str, int]:
        return {
            name: number
            for number, name in enumerate(dict.fromkeys(one.recording for one in self.stretches))
        }

    @property
    def hours(self) -> float:
        return sum(stretch.seconds for stretch in self.stretches) / 3600


def load_corpus(folder: Path, modes: Sequence[str], windowing: Windowing) -> Corpus:
    """The stretches of `modes`, or of all modes, that hold a whole window."""
    modes = [mode.lower() for mode in modes]
    jobs = [(folder, entry, windowing) for entry in read_manifest(folder)]
    stretches = [
        stretch for found in run_all("Reading", _stretches, jobs, threads=True) for stretch in found
    ]
    present = {stretch.mode for stretch in stretches}
    if "train" in (modes or present):
        rail = {mode for mode in present - {"train", *modes} if USUAL_FAMILIES.get(mode) == "rail"}
        stretches = [replace(one, mode="train") if one.mode in rail else one for one in stretches]
        if rail:
            log.info(
                "Counting %s as train; name them in --modes to keep them apart.",
                " and ".join(sorted(rail)),
            )
    present = {stretch.mode for stretch in stretches}
    stray = {
        mode
        for mode in present
        if sum(one.seconds for one in stretches if one.mode == mode) < STRAY_S
    }
    if stray and not modes and len(present - stray) >= 2:
        log.warning(
            "Leaving out %s, with under %d s each; --modes can name them.",
            ", ".join(sorted(stray)),
            STRAY_S,
        )
        present -= stray
    if absent := [mode for mode in modes if mode not in present]:
        raise StreamerError(
            f"the corpus has no usable {', '.join(absent)}: it has {', '.join(sorted(present))}"
        )
    taxonomy = Taxonomy(usual_families(modes or present))
    if not 2 <= len(taxonomy.modes) <= MAX_MODES:
        found = ", ".join(taxonomy.modes)[:80] or "none"
        raise StreamerError(
            f"telling modes apart takes 2 to {MAX_MODES} labelled ones, and there is: {found}"
        )
    return Corpus([stretch for stretch in stretches if stretch.mode in taxonomy.modes], taxonomy)


def _stretches(folder: Path, entry: Entry, windowing: Windowing) -> list[Stretch]:
    recording = read_recording(folder / entry.file, entry.hints)
    if entry.mode:
        spans = [(entry.mode.lower(), 0, len(recording.t))]
    elif recording.mode is None:
        raise StreamerError(
            f"{entry.file} has no mode: give one in the manifest, or a mode column in the file"
        )
    else:
        edges = [
            0,
            *(np.flatnonzero(recording.mode[1:] != recording.mode[:-1]) + 1).tolist(),
            len(recording.t),
        ]
        spans = [(recording.mode[a], a, b) for a, b in pairwise(edges) if recording.mode[a]]
    stretches, problem, in_hand = [], "none of it is labelled", entry.placement.lower() == "hand"
    for mode, start, end in spans:
        samples = Samples(recording.t[start:end], recording.xyz[start:end])
        try:
            next(stream_features(samples.chunks(4096), ["a_mean"], windowing))
        except StreamerError as error:
            problem = str(error)
        else:
            stretches.append(
                Stretch(_tidied(samples), mode, entry.file, entry.subject, entry.source, in_hand)
            )
    if not stretches:
        log.warning("Leaving out %s: %s", entry.file, problem)
    return stretches


def _tidied(samples: Samples) -> Samples:
    t, xyz = admitted(samples)
    steps = np.diff(t, prepend=t[0])
    steps[(steps < 0) | (steps > MAX_GAP_S)] = 1.5 * MAX_GAP_S
    return Samples(steps.cumsum(), xyz)
