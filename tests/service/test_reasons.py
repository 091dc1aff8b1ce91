"""A status gives the real reason that a device is not live."""

import pytest

from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.service.statuses import LATE, REPEATS, SILENT
from tests.service_bench import Bench
from tests.streams import messages

SECONDS = messages(simulate([("walk", 90)]))
ENCODERS = [native.encode, native.encode_json]


def send(bench, seconds, encode=native.encode):
    bench.send("p", map(encode, seconds), every=1)


def said(bench):
    return bench.statuses[-1].state, bench.statuses[-1].reason


@pytest.fixture
def bench():
    bench = Bench()
    send(bench, SECONDS[:20])
    return bench


def test_malformed_messages_after_good_ones(bench):
    bench.send("p", [{"a": 1}] * 12, every=1)
    state, reason = said(bench)
    assert state == "refused"
    assert "no x, y and z" in reason
    bench.wait(12)
    state, reason = said(bench)
    assert state == "stale"
    assert "no x, y and z" in reason
    send(bench, SECONDS[44:54])
    assert said(bench) == ("live", "")


def test_silence_is_not_blamed_on_an_old_bad_message_nor_called_an_end(bench):
    bench.send("p", [b"junk"])
    send(bench, SECONDS[20:23])
    for seconds in 11, 120:
        bench.wait(seconds)
        assert said(bench) == ("stale", SILENT)
    bench.restart()
    bench.service.connected(["p"], resumed=False, now=bench.now)
    bench.wait(2)
    assert said(bench) == ("stale", SILENT)


def test_a_device_that_has_said_so_has_ended(bench):
    bench.send("p", [native.END_OF_TRACK])
    bench.wait(130)
    assert said(bench) == ("stale", "the stream has ended")


@pytest.mark.parametrize("encode", ENCODERS)
@pytest.mark.parametrize("good", [1, 20])
@pytest.mark.parametrize("values", ["new", "repeated"])
def test_a_clock_that_froze(encode, good, values):
    bench = Bench()
    send(bench, SECONDS[:good], encode)
    last = SECONDS[good - 1]
    frozen = [Samples(last.t, one.xyz) for one in SECONDS[good : good + 13]]
    send(bench, frozen if values == "new" else [last] * 13, encode)
    assert said(bench) == ("refused", REPEATS)
    bench.wait(12)
    assert said(bench) == ("stale", SILENT)
    send(bench, SECONDS[good + 25 : good + 35], encode)
    assert said(bench) == ("live", "")


def test_only_late_samples(bench):
    bench.now += 50
    send(bench, SECONDS[70:80])
    for first in range(20, 62, 3):
        bench.send("p", map(native.encode, SECONDS[first : first + 3]), every=0.3)
    assert said(bench) == ("stale", LATE)
    send(bench, SECONDS[80:83])
    assert said(bench) == ("live", "")
