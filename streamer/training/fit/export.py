"""Turns a fitted scikit-learn pipeline into a model file."""

import warnings
from typing import Any

import msgspec
import numpy as np
from skl2onnx import to_onnx

from streamer.model.description import METADATA_KEY, Description

OPSETS = {"": 18, "ai.onnx.ml": 3}


def export(estimator: Any, description: Description) -> bytes:
    """The estimator's classes must be the numbers of the description's modes."""
    row = np.zeros((1, len(description.features)), np.float32)
    # The converter reads attributes that scikit-learn deprecates.
    with warnings.catch_warnings(action="ignore"):
        graph = to_onnx(
            estimator,
            row,
            name="streamer",
            options={"zipmap": False},
            target_opset=OPSETS,
        )
    # The converter lists these in an order that changes from run to run.
    graph.opset_import.sort(key=lambda opset: opset.domain)
    graph.metadata_props.add(key=METADATA_KEY, value=msgspec.json.encode(description).decode())
    return graph.SerializeToString()
