"""A sink's fault costs the service and the other sinks nothing."""

from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.sinks.sink import Sink
from tests.service_bench import Bench
from tests.streams import assert_same, frames, push_all

WALK = simulate([("walk", 20)])
METHODS = [name for name, one in vars(Sink).items() if callable(one) and not name.startswith("_")]


class Broken(Sink):
    wants_samples_of = ("ann",)

    def __init__(self):
        self.called = set()
        for name in METHODS:
            setattr(self, name, self._failing(name))

    def _failing(self, name):
        def fail(*_):
            self.called.add(name)
            raise OSError("ann is on a bus")

        return fail


def test_a_sink_that_always_fails_is_reported_once_and_stops_nothing(caplog):
    broken = Broken()
    bench = Bench(sinks=[broken])
    bench.service.connected([], False, bench.now)
    bench.send_label("ann", "walk")
    bench.send("ann", frames(WALK))
    bench.send("ann", [native.END_OF_TRACK])
    bench.service.close(bench.now)
    bench.service.erase("ann", bench.now)
    assert bench.stats.problems == ["Broken failed with OSError: see the log"]
    assert broken.called == set(METHODS) - {"shed", "revision", "unsettled"}
    assert_same(bench.said, push_all([WALK.samples]))
    assert len(bench.legs) == 1
    assert bench.gone == ["ann"]
    assert caplog.text.count("Broken failed") == 1


def test_sound_sinks_have_no_problems():
    assert Bench(sinks=[Sink()]).stats.problems == []
