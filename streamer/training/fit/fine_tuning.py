"""Trains a recurrent model further, on a study's trips and on its own stored ones."""

import msgspec
import numpy as np
import onnx

from streamer.core.modes import Taxonomy
from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.model.model import Model
from streamer.training.data.sequences import Sequences
from streamer.training.fit.ensemble import fit_members, lessons_of
from streamer.training.fit.fitted import FittedEnsemble
from streamer.training.fit.network_graph import Weights, from_graph
from streamer.training.fit.stored_trips import choose_trips, read_trips

STEPS = 200
RATE = 2e-3
STUDY_SHARE = 0.15  # of the windows; on the others it must go on answering as it did
# The bias of a new mode: at the start of its training, and in the teacher.
UNLIKELY = -3.0
IMPOSSIBLE = -30.0


def require_recurrent(model: Model) -> None:
    if not model.description.is_recurrent:
        raise StreamerError(
            "only a recurrent model can be trained further, and this one judges single "
            "windows: give --from-scratch"
        )


class FineTuner:
    """A model to start from, with the modes that it is to have: its own, and then any new ones."""

    def __init__(self, base: Model, taxonomy: Taxonomy) -> None:
        graph = onnx.load_from_string(base.graph)
        ensemble = from_graph(graph)
        self._taxonomy = taxonomy
        self._new_modes = range(len(base.description.modes), len(taxonomy.modes))
        self._stored = read_trips(graph, ensemble)
        members = [self._widened(one, UNLIKELY) for one in ensemble.members]
        self._start = ensemble._replace(members=members)
        self._teachers = [self._widened(one, IMPOSSIBLE) for one in ensemble.members]
        # Its basis for personal learning fits only the old answers, and is made anew.
        self.description = msgspec.structs.replace(
            base.description, families=taxonomy.family_of, personal=None
        )

    def fit(self, study: Sequences, seed: int) -> FittedEnsemble:
        stored = self._stored
        lessons = lessons_of(Sequences.joined([stored, study]), self._taxonomy)
        lessons.is_imitated[: len(stored.values)] = True
        lessons.chances[: len(stored.trips)] = (1 - STUDY_SHARE) / len(stored.rows)
        lessons.chances[len(stored.trips) :] = STUDY_SHARE / len(study.rows)
        ensemble = fit_members(self._start, lessons, STEPS, RATE, seed, self._teachers)
        return FittedEnsemble(self.description, ensemble)

    def trips_to_store(self, study: Sequences, seed: int) -> Sequences:
        """Of the study, only what a later training needs so as not to forget the new modes."""
        if not self._new_modes:
            return self._stored
        return Sequences.joined([self._stored, choose_trips(study, self._new_modes, seed)])

    def _widened(self, weights: Weights, bias: float) -> Weights:
        return weights._replace(
            head=self._with_new_modes(weights.head),
            head_bias=self._with_new_modes(weights.head_bias, bias),
            window_head=self._with_new_modes(weights.window_head),
            window_head_bias=self._with_new_modes(weights.window_head_bias, bias),
        )

    def _with_new_modes(self, by_mode: Array, value: float = 0.0) -> Array:
        added = np.full((*by_mode.shape[:-1], len(self._new_modes)), value, np.float32)
        return np.concatenate([by_mode, added], axis=-1)
