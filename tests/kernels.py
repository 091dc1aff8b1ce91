"""Compiles the kernels that most tests need, by using them."""

import streamer
from streamer.engine.engine import warm_up
from streamer.replay.simulation import simulate
from tests.service_bench import MODEL, Bench

if __name__ == "__main__":
    warm_up(MODEL)
    Bench()
    streamer.extract(*simulate([("walk", 6)]).samples)
