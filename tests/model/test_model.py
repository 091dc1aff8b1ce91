"""Loading a model file."""

import json
import subprocess
import sys

import onnx
import pytest

from streamer.errors import StreamerError
from streamer.model.model import SHIPPED_MODEL, Model


def altered(**changes):
    graph = onnx.load(SHIPPED_MODEL)
    entry = graph.metadata_props[0]
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return graph.SerializeToString()


def undescribed():
    graph = onnx.load(SHIPPED_MODEL)
    del graph.metadata_props[:]
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (lambda: b"t,x,y,z", "not an ONNX file"),
        (lambda: SHIPPED_MODEL.read_bytes()[:5000], "not an ONNX file"),
        (undescribed, "no streamer description"),
        (lambda: altered(format=3), "upgrade streamer"),
        (lambda: altered(features=["a_mean"], personal=None), "does not turn its features"),
        (lambda: altered(features=["no_such"]), "no feature 'no_such'"),
        (lambda: altered(window=1e9), "window"),
        (lambda: altered(switching={"margin": -1}), "damaged"),
        (lambda: altered(switching=None), "how its answers are smoothed"),
        (lambda: altered(format=1, smoothing={}), "does not turn its features"),
        (lambda: altered(families={"a": "a", "b": "b"}), "damaged"),
    ],
)
def test_a_wrong_model_file_is_explained(graph, cause, tmp_path):
    path = tmp_path / "wrong.onnx"
    path.write_bytes(graph())
    with pytest.raises(StreamerError, match=f"wrong.onnx: .*{cause}"):
        Model.load(path)


def test_telemetry_is_off_before_onnx_runtime_is_imported(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    script = (
        "import os, sys\n"
        "def hook(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "sys.addaudithook(hook)\n"
        "import streamer.training.trainer, streamer; streamer.Classifier()"
    )
    assert set(subprocess.check_output([sys.executable, "-c", script], text=True).split()) == {"1"}
