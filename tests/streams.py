"""Ways to cut, push and compare streams."""

import numpy as np
import pytest

import streamer
from streamer.core.samples import Samples
from streamer.formats.payloads import native


def messages(recording, size=100):
    return list(Samples(recording.t, recording.xyz).chunks(size))


def frames(recording, size=100):
    return [native.encode(samples) for samples in messages(recording, size)]


def push_all(parts, device="p", classifier=None):
    if classifier is None:
        classifier = streamer.Classifier(max_devices=4)
    return [prediction for t, xyz in parts for prediction in classifier.push(device, t, xyz)]


def agreement(found, expected):
    """The share of the expected windows with the same mode, timing each stream from its start."""
    modes = {round(p["t"] - found[0]["t"]): p["mode"] for p in found}
    return np.mean([modes.get(round(p["t"] - expected[0]["t"])) == p["mode"] for p in expected])


def assert_same(found, expected, tolerance=2e-4):
    assert len(expected) > 0
    assert [p["t"] for p in found] == pytest.approx([p["t"] for p in expected], abs=1e-5, rel=0)
    assert [p["mode"] for p in found] == [p["mode"] for p in expected]
    np.testing.assert_allclose(_probabilities(found), _probabilities(expected), atol=tolerance)


def _probabilities(predictions):
    return [list(prediction["probabilities"].values()) for prediction in predictions]
