"""Loads a model, checks it, and predicts with it."""

import hashlib
from pathlib import Path

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.model.description import METADATA_KEY, Description
from streamer.model.predictors import Evidence, Predictor, RecurrentPredictor, WindowPredictor
from streamer.model.runtime import open_session

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it beside.
SHIPPED_FOLDER = _PACKAGE / "models"
if not SHIPPED_FOLDER.is_dir():
    SHIPPED_FOLDER = _PACKAGE.parent / "models"
SHIPPED_MODEL = SHIPPED_FOLDER / "transport.onnx"
_FIX = "give a model that `streamer train` made"


class Model:
    """An ONNX graph from features to probabilities, with its description."""

    def __init__(self, graph: bytes) -> None:
        try:
            self._session = open_session(graph)
            metadata = self._session.get_modelmeta().custom_metadata_map
        except Exception:  # ONNX Runtime's errors share no narrower base
            raise StreamerError(f"it is not an ONNX file: {_FIX}") from None
        if METADATA_KEY not in metadata:
            raise StreamerError(f"it is an ONNX file with no streamer description: {_FIX}")
        self.description = Description.decode(metadata[METADATA_KEY])
        self.graph = graph
        self.digest = hashlib.sha256(graph).hexdigest()[:16]
        try:
            fits = self._gives_probabilities()
        except Exception:
            fits = False
        if not fits:
            raise StreamerError(
                f"its graph does not turn its features into a probability a mode: {_FIX}"
            )

    @classmethod
    def load(cls, path: Path | None = None) -> Model:
        """The model at `path`, or the shipped one."""
        path = path or SHIPPED_MODEL
        try:
            return cls(path.read_bytes())
        except OSError as error:
            raise StreamerError(
                f"cannot read the model {path}: {error.strerror}; check the path"
            ) from None
        except StreamerError as error:
            raise StreamerError(f"cannot use the model {path}: {error}") from None

    @property
    def is_shipped(self) -> bool:
        return self.graph == SHIPPED_MODEL.read_bytes()

    def predictor(self, capacity: int) -> Predictor:
        """The graph at work for this many devices."""
        if self.description.is_recurrent:
            return RecurrentPredictor(self._session, capacity, len(self.description.modes))
        return WindowPredictor(self._session)

    def predict_tracks(self, values: Array, tracks: Array) -> Evidence:
        """For rows of features that each belong to one of some tracks, which count from 0."""
        windows = np.zeros(len(tracks), [("row", "i8"), ("track", "i8")])
        windows["track"] = tracks + 1
        return self.predictor(1).predict(windows, values)

    def _gives_probabilities(self) -> bool:
        tracks = np.array([0, 0, 1, 1])
        values = np.zeros((len(tracks), len(self.description.features)), np.float32)
        shape = len(tracks), len(self.description.modes)
        return all(
            trial.shape == shape
            and trial.dtype == np.float32
            and np.allclose(trial.sum(axis=1), 1, atol=1e-3)
            for trial in self.predict_tracks(values, tracks)
        )
