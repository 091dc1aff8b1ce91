"""No message stops the service, escapes its counts, or touches another device."""

import json

import numpy as np
import pytest
from hypothesis import given, settings

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from tests.formats import wire
from tests.hostile.damage import RANDOMS, damaged
from tests.service_bench import Bench
from tests.streams import assert_same, frames, messages, push_all

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WALK = simulate([("walk", 8)])
LABEL = b'{"mode": "bus", "t": 2.0}'
MOST_AT_ONCE = 20  # messages


@pytest.fixture(scope="module")
def streams():
    """The walk in every format, as bytes."""
    with_times = [*map(native.encode_json, messages(WALK)), native.END_OF_TRACK]
    with_rate = [
        {"t0": t[0], "rate": 100, **dict(zip("xyz", xyz.T.tolist(), strict=True))}
        for t, xyz in messages(WALK)
    ]
    in_json = [wire.Stream(with_rate, 1), *(encode(WALK) for encode in wire.FORMATS.values())]
    compact = [native.encode_compact_frame(t[0], 100, xyz) for t, xyz in messages(WALK)]
    found = [wire.Stream(frames(WALK), 1), wire.Stream(compact, 1), wire.Stream(with_times, 1)]
    for documents, every in in_json:
        payloads = [json.dumps(document).encode() for document in documents]
        found.append(wire.Stream(payloads, every))
    return found


def turns(streams, random):
    """Endless turns of about a second, as a sender's id and a stream. The format often changes."""
    while True:
        payloads, every = random.choice(streams)
        sender = random.choice(["phone", "phone", None])
        count = min(round(1 / every), MOST_AT_ONCE)
        for start in range(0, len(payloads), count):
            yield sender, wire.Stream(payloads[start : start + count], every)
            if random.random() < 0.2:
                break


def assert_every_sample_is_counted(stats):
    dropped = sum(stats.samples_dropped.values())
    assert stats.samples_received == stats.samples_used + dropped + stats.samples_pending


@settings(max_examples=120)
@given(random=RANDOMS)
def test_no_message_stops_the_service_or_touches_another_device(streams, random):
    bench = Bench()
    damaged_share = random.choice([0.02, 0.3, 1])
    for frame, (sender, stream) in zip(frames(WALK), turns(streams, random), strict=False):
        for payload in stream.messages:
            if random.random() < damaged_share:
                payload = damaged(payload, random)
            bench.send(sender, [payload], stream.every)
        bench.service.offer_label("phone", damaged(LABEL, random), bench.now)
        bench.send("good", [frame], every=random.choice([0, 0, 1, 4]))
    assert_every_sample_is_counted(bench.stats)
    bench.service.close(bench.now)
    assert_every_sample_is_counted(bench.stats)
    assert_same([p for p in bench.said if p.device == "good"], push_all([WALK.samples]))
    assert np.isfinite([(p.t, p.utc, *p.probabilities.values()) for p in bench.said]).all()


def test_samples_that_wait_in_vain_for_their_units_are_counted():
    bench = Bench()
    without_time = {"x": [0], "y": [0], "z": [1]}
    with_time = without_time | {"t": [0]}
    bench.send("p", [without_time, with_time] * 5)
    bench.service.close(bench.now)
    status = bench.current("p")
    assert status.samples == 10
    assert sum(status.dropped.values()) == 10


def test_a_list_whose_fields_keep_changing_is_refused_early():
    samples = [{"x": 0, "y": 0, "z": 9.8, f"field{number}": 0} for number in range(1000)]
    rejection = Bench().service.offer("p", json.dumps(samples).encode(), now=0)
    assert "the same fields" in rejection.text
