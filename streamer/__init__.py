"""Tells, live, how a person is travelling, from an accelerometer."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamer.errors import StreamerError

if TYPE_CHECKING:
    from streamer.api import Classifier, FeatureTable, Leg, Prediction, Recording, extract, read
    from streamer.transformer import FeatureTransformer

__all__ = [
    "Classifier",
    "FeatureTable",
    "FeatureTransformer",
    "Leg",
    "Prediction",
    "Recording",
    "StreamerError",
    "extract",
    "read",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without numba.
    if name not in __all__:
        raise AttributeError(f"module 'streamer' has no attribute {name!r}")
    module = "streamer.transformer" if name == "FeatureTransformer" else "streamer.api"
    return getattr(import_module(module), name)
