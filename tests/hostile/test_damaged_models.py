"""A damaged model is refused in one line, or still gives probabilities."""

import json

import numpy as np
import onnx
import pytest
from hypothesis import given, settings

import streamer
from streamer.model.model import SHIPPED_MODEL
from streamer.replay.simulation import simulate
from tests.hostile.damage import RANDOMS, assert_one_line, damaged

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WALK = simulate([("walk", 8)]).xyz
AT_REST = np.tile([0, 0, 9.8], (len(WALK), 1))
XYZ = np.concatenate([WALK, WALK, AT_REST, 3 * WALK])
ODD_WEIGHTS = [np.nan, np.inf, -3e38, 3e38, 1e30, 0, -1]


def with_a_damaged_description(model, random):
    entry = model.metadata_props[0]
    fields = {key: json.dumps(value) for key, value in json.loads(entry.value).items()}
    victim = random.choice(list(fields))
    fields[victim] = damaged(fields[victim].encode(), random).decode(errors="replace")
    entry.value = "{" + ",".join(f'"{key}":{text}' for key, text in fields.items()) + "}"
    return model.SerializeToString()


def with_odd_weights(model, random):
    tensor = random.choice(model.graph.initializer)
    weights = onnx.numpy_helper.to_array(tensor).copy()
    with np.errstate(all="ignore"):
        odd = np.array(random.choice(ODD_WEIGHTS)).astype(weights.dtype)
    first = random.randrange(weights.size)
    step = random.choice([1, 7, weights.size])
    weights.flat[first::step] = odd
    tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    return model.SerializeToString()


def with_damaged_bytes(model, random):
    return damaged(model.SerializeToString(), random)


@settings(max_examples=80)
@given(random=RANDOMS)
def test_a_model_is_refused_in_one_line_or_gives_probabilities(tmp_path, random):
    damages = [with_a_damaged_description, with_odd_weights, with_damaged_bytes]
    (damage,) = random.choices(damages, weights=[5, 3, 2])
    path = tmp_path / "model.onnx"
    path.write_bytes(damage(onnx.load(SHIPPED_MODEL), random))
    try:
        classifier = streamer.Classifier(path, learn=random.random() < 0.3, max_devices=2)
        classifier.label("p", classifier.modes[0], 0)
    except streamer.StreamerError as error:
        assert_one_line(error)
        return
    for prediction in classifier.push("p", np.arange(len(XYZ)) / 100, XYZ):
        assert np.isfinite([prediction.confidence, *prediction.probabilities.values()]).all()
    assert np.isfinite([leg.confidence for leg in classifier.finish("p")]).all()
