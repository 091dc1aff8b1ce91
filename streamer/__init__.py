"""Tells, live, how a person is travelling, from an accelerometer."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamer.errors import StreamerError

if TYPE_CHECKING:
    from streamer.api import Classifier, FeatureTable, Leg, Prediction, Recording, extract, read
    from streamer.diaries.api import diary
    from streamer.transformer import FeatureTransformer

__all__ = [
    "Classifier",
    "FeatureTable",
    "FeatureTransformer",
    "Leg",
    "Prediction",
    "Recording",
    "StreamerError",
    "diary",
    "extract",
    "read",
]
_NOT_IN_API = {"FeatureTransformer": "streamer.transformer", "diary": "streamer.diaries.api"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without numba.
    if name not in __all__:
        raise AttributeError(f"module 'streamer' has no attribute {name!r}")
    module = _NOT_IN_API.get(name, "streamer.api")
    return getattr(import_module(module), name)
