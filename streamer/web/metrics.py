"""Prometheus metrics. None has a label for each device."""

import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamer.core.health import DROP_REASONS
from streamer.sinks.fleet import Fleet
from streamer.worker.consumer import Consumer

SKIP_REASONS = ("malformed", "oversized", "non-finite", "bad label", "device refused", "shed")
STATES = ("warming up", "live", "stale", "refused")
BATCH_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


def make_registry(fleet: Fleet, consumer: Consumer | None) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Counts(fleet, consumer))
    if consumer:
        batches = Histogram(
            "streamer_batch_seconds",
            "Time to serve a batch",
            buckets=BATCH_BUCKETS_S,
            registry=registry,
        )
        consumer.on_batch = batches.observe
    return registry


class _Counts(Collector):
    def __init__(self, fleet: Fleet, consumer: Consumer | None) -> None:
        self._fleet, self._consumer = fleet, consumer

    def collect(self) -> Iterator[Metric]:
        states = Counter(
            one.status.state for one in list(self._fleet.travellers.values()) if one.status
        )
        yield _labelled(
            GaugeMetricFamily,
            "devices",
            "Devices",
            "state",
            {state: states[state] for state in STATES},
        )
        if not self._consumer:
            return
        service = self._consumer.service
        # Read on the service's thread, so that the counts add up.
        totals, held = self._consumer.call(
            lambda _: (service.registry.totals(), service.engine.stream.clocks.pending)
        ).result(30)
        for name, text, value in (
            ("samples_received", "Samples decoded", totals["received"]),
            ("samples_used", "Samples that reached the grid", totals["used"]),
            ("gaps", "Gaps of over a second", totals["gaps"]),
            ("clock_restarts", "Clocks that restarted", totals["restarts"]),
            ("predictions", "Predictions made", service.predictions),
        ):
            yield CounterMetricFamily(f"streamer_{name}", text, value)
        dropped = {reason: totals[reason] for reason in DROP_REASONS}
        yield _labelled(
            CounterMetricFamily, "samples_dropped", "Samples dropped", "reason", dropped
        )
        skipped = {reason: service.skipped[reason] for reason in SKIP_REASONS}
        yield _labelled(
            CounterMetricFamily, "messages_skipped", "Messages skipped whole", "reason", skipped
        )
        for name, text, level in (
            ("samples_held", "Samples that wait to be used or dropped", held),
            (
                "lag_seconds",
                "How much later than usual samples are being served",
                service.registry.lags.seconds(time.monotonic()),
            ),
            ("devices_shed", "Devices shed under overload", self._consumer.shedder.shed),
            ("broker_connected", "1 while the broker is connected", self._consumer.link.connected),
        ):
            yield GaugeMetricFamily(f"streamer_{name}", text, float(level))


def _labelled(
    family: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    text: str,
    label: str,
    values: dict[str, int],
) -> Metric:
    metric = family(f"streamer_{name}", text, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric
