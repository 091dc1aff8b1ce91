"""The work of `streamer evaluate --model`: a model file's scores on a corpus."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from streamer.model.description import Description
from streamer.model.model import Model
from streamer.training.data.corpus import load_corpus
from streamer.training.data.folds import group, one_fold
from streamer.training.evaluate.held_out import HeldOut
from streamer.training.evaluate.reporting import Reporting
from streamer.training.evaluate.scorer import Scorer
from streamer.training.evaluate.scores import ModelScores

log = logging.getLogger(__name__)


def evaluate_model_file(
    folder: Path, path: Path, modes: Sequence[str], seeds: Sequence[int], reporting: Reporting
) -> None:
    """Nothing is trained. Each seed stitches the trips anew."""
    model = Model.load(path)
    known = model.description
    corpus = load_corpus(folder, modes, known.windowing, known.taxonomy)
    if unknown := [mode for mode in corpus.modes if mode not in known.modes]:
        log.warning("The model does not know %s, so it gets all of that wrong.", ", ".join(unknown))
    log.info("%.1f hours. The scores flatter a model that was trained on them.", corpus.hours)
    groups = group(corpus)
    description = _with_modes(known, corpus.taxonomy.family_of)
    result = ModelScores(path.name, str(known.training.get("classifier", "")), [])
    for seed in seeds:
        held_out = HeldOut(corpus, one_fold(groups), known.features, known.windowing, seed)
        out_of_fold = held_out.predict({0: model}, reporting.kinds)
        result.scores.append(Scorer(held_out, out_of_fold, description, recalibrate=False).scores())
    reporting.report([result], corpus.modes, groups.level)


def _with_modes(description: Description, families: dict[str, str]) -> Description:
    smoothing = description.smoothing
    if smoothing and smoothing.calibration:  # it has an intercept for each mode
        padding = (0.0,) * (len(families) - len(description.modes))
        of_mode, of_family = smoothing.calibration
        padded = of_mode + padding, of_family + padding
        smoothing = msgspec.structs.replace(smoothing, calibration=padded)
    return msgspec.structs.replace(description, families=families, smoothing=smoothing)
