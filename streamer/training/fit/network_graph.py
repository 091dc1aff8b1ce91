"""The weights of recurrent networks, and the ONNX graph that serves their mean."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.random import Generator
from onnx import helper, numpy_helper

from streamer.core.samples import Array
from streamer.errors import StreamerError
from streamer.model import graph_names as names

HIDDEN = 128
SUMMARY = 32
MEMORY = 48
LONGEST_MEMORY = 300  # windows; the gates start with time constants up to this
INPUT_LIMIT = 6.0  # standard deviations
OPSET = 18
IR_VERSION = 9

Shapes = Mapping[str, tuple[Any, ...]]  # by name; a size is a number, or the name of a free one


class Weights(NamedTuple):
    """One network's parameters. A matrix is (inputs, outputs)."""

    first: Array
    first_bias: Array
    second: Array
    second_bias: Array
    gates: Array  # keep, reset and new, side by side
    gates_bias: Array
    recurrent: Array
    head: Array
    head_bias: Array
    window_head: Array
    window_head_bias: Array

    @classmethod
    def random(cls, features: int, modes: int, random: Generator) -> Weights:
        def matrix(inputs: int, outputs: int) -> Array:
            return random.normal(0, inputs**-0.5, (inputs, outputs))

        # Time constants of every length (Tallec and Ollivier, 2018), so that stops can be timed.
        keep_bias = random.uniform(0, np.log(LONGEST_MEMORY), MEMORY)
        weights = cls(
            first=matrix(features, HIDDEN),
            first_bias=np.zeros(HIDDEN),
            second=matrix(HIDDEN, SUMMARY),
            second_bias=np.zeros(SUMMARY),
            gates=matrix(SUMMARY, 3 * MEMORY),
            gates_bias=np.concatenate([keep_bias, np.zeros(2 * MEMORY)]),
            recurrent=0.5 * matrix(MEMORY, 3 * MEMORY),
            head=matrix(MEMORY, modes),
            head_bias=np.zeros(modes),
            window_head=matrix(SUMMARY, modes),
            window_head_bias=np.zeros(modes),
        )
        return cls(*(one.astype(np.float32) for one in weights))


class Ensemble(NamedTuple):
    """Networks whose probabilities are averaged, and the scaling of their features."""

    mean: Array
    spread: Array
    members: list[Weights]

    def standardised(self, values: Array) -> Array:
        return (values - self.mean) / self.spread


def to_graph(ensemble: Ensemble) -> onnx.ModelProto:
    """Features and answers are (windows, devices, ...), and the state is (1, devices, ...)."""
    graph = _GraphBuilder()
    centred = graph.add("Sub", names.FEATURES, graph.constant("mean", ensemble.mean))
    scaled = graph.add("Div", centred, graph.constant("spread", ensemble.spread))
    low = graph.constant("low", np.float32(-INPUT_LIMIT))
    values = graph.add("Clip", scaled, low, graph.constant("high", np.float32(INPUT_LIMIT)))
    graph.constant("directions", np.array([1]))
    count = len(ensemble.members)
    states = graph.add_many("Split", [names.STATE], count, axis=2, num_outputs=count)
    outputs = [
        _add_member(graph, f"member{number}", weights, values, state)
        for number, (weights, state) in enumerate(zip(ensemble.members, states, strict=True))
    ]
    probabilities, window_probabilities, next_states = zip(*outputs, strict=True)
    graph.add("Mean", *probabilities, output=names.PROBABILITIES)
    graph.add("Mean", *window_probabilities, output=names.WINDOW_PROBABILITIES)
    graph.add("Concat", *next_states, output=names.NEXT_STATE, axis=2)

    first = ensemble.members[0]
    state_shape = 1, "devices", count * len(first.recurrent)
    answer_shape = "windows", "devices", len(first.head_bias)
    inputs = {names.FEATURES: ("windows", "devices", len(ensemble.mean)), names.STATE: state_shape}
    results = {
        names.PROBABILITIES: answer_shape,
        names.WINDOW_PROBABILITIES: answer_shape,
        names.NEXT_STATE: state_shape,
    }
    return graph.model(inputs, results)


def from_graph(model: onnx.ModelProto) -> Ensemble:
    arrays = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    count = sum(name.endswith(".first") for name in arrays)
    try:
        members = [_read_member(arrays, f"member{number}") for number in range(max(count, 1))]
        return Ensemble(arrays["mean"], arrays["spread"], members)
    except KeyError:
        raise StreamerError("its weights are not as `streamer train` writes them") from None


def _read_member(arrays: Mapping[str, Array], member: str) -> Weights:
    stored = Weights(*(arrays[f"{member}.{field}"] for field in Weights._fields))
    gates_bias, _ = np.split(stored.gates_bias[0], 2)
    return stored._replace(
        gates=stored.gates[0].T, recurrent=stored.recurrent[0].T, gates_bias=gates_bias
    )


def _add_member(
    graph: _GraphBuilder, member: str, weights: Weights, values: str, state: str
) -> tuple[str, str, str]:
    def constant(field: str, array: Array) -> str:
        return graph.constant(f"{member}.{field}", array)

    def dense(layer: str, given: str, activation: str) -> str:
        product = graph.add("MatMul", given, constant(layer, getattr(weights, layer)))
        bias = constant(f"{layer}_bias", getattr(weights, f"{layer}_bias"))
        return graph.add(activation, graph.add("Add", product, bias))

    summary = dense("second", dense("first", values, "Relu"), "Tanh")
    biases = np.concatenate([weights.gates_bias, np.zeros_like(weights.gates_bias)])
    no_lengths = ""
    inputs = [
        summary,
        constant("gates", weights.gates.T[None]),
        constant("recurrent", weights.recurrent.T[None]),
        constant("gates_bias", biases[None]),
        no_lengths,
        state,
    ]
    size = len(weights.recurrent)
    states, next_state = graph.add_many("GRU", inputs, 2, hidden_size=size, linear_before_reset=1)
    states = graph.add("Squeeze", states, "directions")
    return dense("head", states, "Softmax"), dense("window_head", summary, "Softmax"), next_state


class _GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def constant(self, name: str, value: Array | np.float32) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_many(
        self, operator: str, inputs: list[str], count: int, **attributes: Any
    ) -> list[str]:
        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def model(self, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
        def described(shapes: Shapes) -> list[onnx.ValueInfoProto]:
            float32 = onnx.TensorProto.FLOAT
            return [helper.make_tensor_value_info(name, float32, shapes[name]) for name in shapes]

        graph = helper.make_graph(
            self._nodes, "streamer", described(inputs), described(outputs), self._constants
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
