"""The compact frame, ACC2."""

import math
import struct

import numpy as np
import pytest

from streamer.core.samples import Samples
from streamer.errors import StreamerError
from streamer.formats.payloads import native
from streamer.formats.payloads.table import parse
from tests.service_bench import Bench
from tests.streams import agreement, messages, push_all

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def frame(rate=50, scale=0.5, counts=(1, -2, 20, 32767, -32768, 0)):
    return struct.pack(f"<4sdff{len(counts)}h", b"ACC2", 12, rate, scale, *counts)


def test_the_layout_is_the_documented_one():
    samples = parse(frame())[1].samples()
    assert samples.t.tolist() == [12, 12.02]
    assert samples.xyz.tolist() == [[0.5, -1, 10], [16383.5, -16384, 0]]


def test_frames_of_any_kinds_and_sizes_decode_alike_at_once(trip):
    payloads = [
        frame(),
        frame(rate=25, scale=0.1, counts=(7, 8, 9)),
        native.encode_frame(3, 100, trip.xyz[:5000]),
        native.encode_frame(99, 33.3, trip.xyz[:1]),
        frame(scale=2),
    ]
    frames = [native.parse_frame(payload) for payload in payloads]
    one_by_one = Samples.joined([one.samples() for one in frames])
    np.testing.assert_equal(native.decode_frames(frames), one_by_one)


def test_encoding_is_right_to_half_a_count_and_clips_at_16_g():
    xyz = np.linspace(-200, 200, 300, dtype=np.float32).reshape(-1, 3)
    payload = native.encode_compact_frame(0, 100, xyz)
    assert len(payload) == 620
    assert parse(payload)[1].samples().xyz == pytest.approx(xyz.clip(-163.835, 163.835), abs=0.0026)


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"ACC2", "20 bytes and then 6 a sample"),
        (frame()[:14], "20 bytes and then 6 a sample"),
        (frame()[:-1], "which 31 bytes are not"),
        *((frame(rate=rate), "its rate is") for rate in (0, -1, math.nan, math.inf)),
        *((frame(scale=scale), "its scale is") for scale in (0, -1, math.nan, math.inf, 3e38)),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(payload, cause):
    with pytest.raises(StreamerError, match=cause):
        parse(payload)


def test_a_trip_gives_the_same_modes(either_trip):
    payloads = [native.encode_compact_frame(t[0], 100, xyz) for t, xyz in messages(either_trip)]
    bench = Bench()
    bench.send("p", [frame(counts=()), *payloads])
    assert agreement(bench.said, push_all([either_trip.samples])) >= 0.98
    assert not bench.stats.rejected
