"""The recurrent network in JAX: its layers, its loss, and the loop that fits it.

features > dense, ReLU > dense, tanh > GRU > the mode
                             \\-> the mode that the window alone shows
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from streamer.core.samples import Array
from streamer.training.fit.batches import LANES, Batch
from streamer.training.fit.network_graph import INPUT_LIMIT, Weights

WINDOW_LOSS = 0.5
DROPOUT = 0.25
WEIGHT_DECAY = 0.15
MAX_GRADIENT = 1.0
WARM_UP = 0.15  # of the steps

jax.config.update("jax_platforms", "cpu")  # so that a seed gives one model anywhere


def fit(
    weights: Weights,
    batches: Iterable[Batch],
    steps: int,
    rate: float,
    random: Generator,
    teacher: Weights | None = None,
) -> Weights:
    """Each batch carries on from the one before, lane by lane, and so does the state."""
    schedule = optax.warmup_cosine_decay_schedule(0, rate, int(WARM_UP * steps) + 1, steps + 1)
    rates = np.asarray(schedule(np.arange(steps) + 1))
    optimiser_state = _OPTIMISER.init(weights)
    state = np.zeros((LANES, len(weights.recurrent)), np.float32)
    teachers_state = state
    for own_rate, batch in zip(rates, batches, strict=False):
        # One mask for a lane's whole batch is far cheaper, and drops evidence for long enough.
        kept = random.random((LANES, len(weights.first_bias))) >= DROPOUT
        mask = (kept / (1 - DROPOUT)).astype(np.float32)
        if teacher:
            batch, teachers_state = _with_answers_of(teacher, teachers_state, batch, mask)
        weights, optimiser_state, state = _step(
            weights, optimiser_state, state, batch, mask, own_rate
        )
    return Weights(*map(np.asarray, weights))


@jax.jit  # type: ignore[untyped-decorator]
def _with_answers_of(
    teacher: Weights, state: Array, batch: Batch, mask: Array
) -> tuple[Batch, Array]:
    """The teacher meets the same noise, so a network that still agrees with it is not moved."""
    scores, window_scores, state = forward(teacher, state, batch.values, batch.goes_on, mask)
    is_imitated = batch.is_imitated[..., None]
    targets = jnp.where(is_imitated, jax.nn.softmax(scores), batch.targets)
    window_targets = jnp.where(is_imitated, jax.nn.softmax(window_scores), batch.window_targets)
    return batch._replace(targets=targets, window_targets=window_targets), state


def _is_matrix(weights: Weights) -> Any:
    return jax.tree.map(lambda one: one.ndim == 2, weights)


_OPTIMISER = optax.chain(
    optax.clip_by_global_norm(MAX_GRADIENT),
    optax.scale_by_adam(b2=0.99),
    optax.add_decayed_weights(WEIGHT_DECAY, _is_matrix),
)


@jax.jit  # type: ignore[untyped-decorator]
def _step(
    weights: Weights, optimiser_state: Any, state: Array, batch: Batch, mask: Array, rate: float
) -> tuple[Weights, Any, Array]:
    gradients, state = jax.grad(_loss, has_aux=True)(weights, state, batch, mask)
    updates, optimiser_state = _OPTIMISER.update(gradients, optimiser_state, weights)
    weights = jax.tree.map(lambda own, update: own - rate * update, weights, updates)
    return weights, optimiser_state, state


def _loss(weights: Weights, state: Array, batch: Batch, mask: Array) -> tuple[Any, Any]:
    scores, window_scores, state = forward(weights, state, batch.values, batch.goes_on, mask)
    loss = optax.softmax_cross_entropy(scores, batch.targets).mean()
    window_loss = optax.softmax_cross_entropy(window_scores, batch.window_targets).mean()
    return loss + WINDOW_LOSS * window_loss, state


def forward(
    weights: Weights, state: Array, values: Array, goes_on: Array, mask: Array
) -> tuple[Any, Any, Any]:
    """Both heads' scores for standardised values (windows, lanes, features), and the last state."""
    values = jnp.clip(values, -INPUT_LIMIT, INPUT_LIMIT)
    hidden = jax.nn.relu(values @ weights.first + weights.first_bias) * mask
    summary = jnp.tanh(hidden @ weights.second + weights.second_bias)
    inputs = summary @ weights.gates + weights.gates_bias
    state, states = jax.lax.scan(partial(_gru, weights.recurrent), state, (inputs, goes_on))
    scores = states @ weights.head + weights.head_bias
    window_scores = summary @ weights.window_head + weights.window_head_bias
    return scores, window_scores, state


def _gru(recurrent: Any, state: Any, given: tuple[Any, Any]) -> tuple[Any, Any]:
    """One window, as ONNX's GRU does it with `linear_before_reset`."""
    inputs, goes_on = given
    state = state * goes_on[:, None]
    keep_in, reset_in, new_in = jnp.split(inputs, 3, axis=1)
    keep_own, reset_own, new_own = jnp.split(state @ recurrent, 3, axis=1)
    keep = jax.nn.sigmoid(keep_in + keep_own)
    reset = jax.nn.sigmoid(reset_in + reset_own)
    new = jnp.tanh(new_in + reset * new_own)
    state = new + keep * (state - new)
    return state, state
