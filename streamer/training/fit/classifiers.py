"""The three classifiers of the published method. Each fits its own scaling."""

import warnings
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from streamer.errors import StreamerError
from streamer.training.data.examples import Examples

CLASSIFIERS = ("forest", "svm", "mlp")
SVM_WINDOWS = 3000  # its cost grows with their square
MAX_WINDOWS = 30_000


def fit_classifier(name: str, examples: Examples, seed: int) -> Any:
    """Every mode counts alike, however many windows it has."""
    examples = examples.sample(SVM_WINDOWS if name == "svm" else MAX_WINDOWS, seed)
    weights = compute_sample_weight("balanced", examples.mode)
    if name == "forest":
        forest = RandomForestClassifier(100, min_samples_leaf=2, random_state=seed)
        return forest.fit(examples.values, examples.mode, weights)
    classifier = _svm(examples) if name == "svm" else _perceptron(examples, seed)
    pipeline = make_pipeline(StandardScaler(), classifier)
    step, _ = pipeline.steps[-1]
    weighting = {f"{step}__sample_weight": weights}
    # Stopping early is the perceptron's regularisation.
    with warnings.catch_warnings(action="ignore"):
        return pipeline.fit(examples.values, examples.mode, **weighting)


def _svm(examples: Examples) -> Any:
    _, counts = np.unique(examples.mode, return_counts=True)
    fewest = int(counts.min())
    if fewest < 2:
        raise StreamerError("the SVM needs two windows of each mode to learn from: record more")
    return CalibratedClassifierCV(SVC(), ensemble=False, cv=min(3, fewest))


def _perceptron(examples: Examples, seed: int) -> Any:
    rows = len(examples.mode)
    return MLPClassifier(
        (64,),
        alpha=1.0,
        batch_size=min(200, rows),
        max_iter=max(40, 100_000 // rows),
        random_state=seed,
    )


def quick_classifier(name: str, seed: int) -> Any:
    """A smaller one of the same kind, for the thousands of fits that selection takes."""
    if name == "forest":
        return RandomForestClassifier(
            20,
            max_depth=8,
            min_samples_leaf=3,
            class_weight="balanced",
            random_state=seed,
        )
    if name == "svm":
        return make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    perceptron = MLPClassifier((24,), solver="lbfgs", alpha=1.0, max_iter=60, random_state=seed)
    return make_pipeline(StandardScaler(), perceptron)
