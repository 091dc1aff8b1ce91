"""The features as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array
from streamer.engine.table import window_features
from streamer.errors import StreamerError
from streamer.features.catalogue import resolve


class FeatureTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer from windows (n, samples, 3) of evenly spaced samples to rows of features.

    Each window is taken alone, as the start of a stream. The transformer learns nothing, so it
    cannot leak a test fold.

    >>> windows = np.random.default_rng(0).normal([0, 0, 9.8], 1, (4, 500, 3))
    >>> FeatureTransformer("H-S").fit_transform(windows).shape
    (4, 54)
    """

    def __init__(self, feature_set: str | Sequence[str] = "ALL", rate: float = GRID_HZ) -> None:
        self.feature_set = feature_set
        self.rate = rate

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        resolve(self.feature_set)
        return self

    def transform(self, X: ArrayLike) -> Array:
        windows = np.asarray(X, np.float32)
        names = resolve(self.feature_set)
        if windows.ndim != 3 or windows.shape[2] != 3 or not self.rate > 0:
            raise StreamerError(
                f"give windows of shape (n, samples, 3), not {windows.shape}, and a positive rate"
            )
        if not np.isfinite(windows).all():
            raise StreamerError("the windows hold NaN or infinity: drop or fill those samples")
        return window_features(windows, self.rate, names)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        return np.array(resolve(self.feature_set), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
