"""Keeps absurd numbers from overflowing before the engine can drop and count them."""

from streamer.core.samples import Array

HUGE = 1e30  # far past any clock or sensor, yet float32 holds it


def bounded(values: Array) -> Array:
    return values.clip(-HUGE, HUGE)
