"""A fitted model of either kind, as evaluation and export see it."""

import warnings
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
import onnx

from streamer.core.samples import Array
from streamer.model.description import METADATA_KEY, Description
from streamer.model.model import Model
from streamer.model.predictors import Evidence
from streamer.training.fit.network_graph import Ensemble, to_graph

OPSETS = {"": 18, "ai.onnx.ml": 3}


class Fitted(Protocol):
    """Whatever gives probabilities for rows of features. A loaded `Model` is one too."""

    @property
    def description(self) -> Description: ...

    def predict_tracks(self, values: Array, tracks: Array) -> Evidence: ...


class FittedEstimator(NamedTuple):
    """A scikit-learn estimator whose classes are the numbers of the description's modes."""

    description: Description
    estimator: Any

    def predict_tracks(self, values: Array, tracks: Array) -> Evidence:
        probabilities = self.estimator.predict_proba(values).astype(np.float32)
        return Evidence(probabilities, probabilities)

    def graph(self) -> onnx.ModelProto:
        row = np.zeros((1, len(self.description.features)), np.float32)
        # The converter uses parts that scikit-learn deprecates.
        with warnings.catch_warnings(action="ignore"):
            from skl2onnx import to_onnx  # it takes a second to import

            options = {"zipmap": False}
            graph = to_onnx(self.estimator, row, "streamer", options=options, target_opset=OPSETS)
        # The converter lists these in an order that changes from run to run.
        graph.opset_import.sort(key=lambda opset: opset.domain)
        return graph


class FittedEnsemble(NamedTuple):
    """Recurrent networks. They are scored through the same graph that serves them."""

    description: Description
    ensemble: Ensemble

    def predict_tracks(self, values: Array, tracks: Array) -> Evidence:
        return Model(model_file(self.graph(), self.description)).predict_tracks(values, tracks)

    def graph(self) -> onnx.ModelProto:
        return to_graph(self.ensemble)


def model_file(graph: onnx.ModelProto, description: Description) -> bytes:
    graph.metadata_props.add(key=METADATA_KEY, value=msgspec.json.encode(description).decode())
    return graph.SerializeToString()
