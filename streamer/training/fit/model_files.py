"""Completes a fitted model with what personal learning and further training need."""

import msgspec

from streamer.model.description import Description
from streamer.training.data.examples import Examples
from streamer.training.data.sequences import Sequences
from streamer.training.fit.basis import basis_of_examples, basis_of_trips
from streamer.training.fit.fitted import FittedEnsemble, FittedEstimator, model_file
from streamer.training.fit.stored_trips import store_trips


def window_model_file(
    model: FittedEstimator, description: Description, examples: Examples, seed: int
) -> bytes:
    personal = basis_of_examples(model, examples, seed)
    return model_file(model.graph(), msgspec.structs.replace(description, personal=personal))


def recurrent_model_file(
    model: FittedEnsemble, description: Description, trips: Sequences, seed: int
) -> bytes:
    graph = model.graph()
    store_trips(graph, trips, model.ensemble)
    personal = basis_of_trips(model, trips, seed)
    return model_file(graph, msgspec.structs.replace(description, personal=personal))
