"""Loads a model, checks it, and predicts with it."""

import hashlib
from pathlib import Path

import numpy as np

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.model.description import METADATA_KEY, Description
from streamer.model.runtime import open_session

OUTPUT = "probabilities"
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
        self.digest = hashlib.sha256(graph).hexdigest()[:16]
        try:
            self._input = self._session.get_inputs()[0].name
            fits = self._gives_probabilities()
        except Exception:
            fits = False
        if not fits:
            raise StreamerError(
                f"its graph does not turn its features into a probability a mode: {_FIX}"
            )

    @classmethod
    def load(cls, path: Path | None = None) -> "Model":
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

    def predict(self, values: Array) -> Array:
        """Each mode's probability for each row of features."""
        return self._session.run([OUTPUT], {self._input: values})[0]

    def _gives_probabilities(self) -> bool:
        rows = 2
        trial = self.predict(np.zeros((rows, len(self.description.features)), np.float32))
        if trial.shape != (rows, len(self.description.modes)) or trial.dtype != np.float32:
            return False
        return np.allclose(trial.sum(axis=1), 1, atol=1e-3)
