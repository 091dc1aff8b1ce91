"""Prometheus metrics. None has a label for each device."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamer.engine.results import State
from streamer.service.rejection import Reason
from streamer.sinks.fleet import DeviceView, Fleet
from streamer.sinks.outages import WORKER_LOST
from streamer.worker.consumer import Consumer

BATCH_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
ANSWER_S = 30


def make_metrics(fleet: Fleet, consumer: Consumer | None) -> CollectorRegistry:
    metrics = CollectorRegistry()
    ProcessCollector(registry=metrics)
    metrics.register(_FleetCollector(fleet))
    if consumer:
        metrics.register(_ServiceCollector(consumer))
        batches = Histogram(
            "streamer_batch_seconds",
            "Time to serve a batch",
            buckets=BATCH_BUCKETS_S,
            registry=metrics,
        )
        consumer.on_batch = batches.observe
    return metrics


class _FleetCollector(Collector):
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._modes: set[str] = set()  # kept, so that a series falls to zero and does not vanish

    def collect(self) -> Iterator[Metric]:
        views = list(self._fleet.views.values())
        states = Counter(view.shown_state()[0] for view in views)
        devices = GaugeMetricFamily("streamer_devices", "Devices", labels=["state"])
        for state in State:
            devices.add_metric([state.value], states[state])
        yield devices
        yield self._by_mode(views)
        outages = self._fleet.outages
        cut_off = sum(bool(view.outage) for view in views)
        lost = list(outages.by_worker.values()).count(WORKER_LOST)
        yield _gauge("broker_connected", "1 while the broker answers", outages.has_broker())
        yield _gauge("workers_lost", "Workers that have stopped or do not answer", lost)
        yield _gauge("devices_cut_off", "Devices behind a lost broker or worker", cut_off)

    def _by_mode(self, views: list[DeviceView]) -> Metric:
        live = [view.latest for view in views if view.shown_state()[0] is State.LIVE]
        latest = [prediction for prediction in live if prediction]
        counts = Counter(prediction.mode for prediction in latest)
        self._modes.update(counts, latest[0].probabilities if latest else ())
        metric = GaugeMetricFamily("streamer_devices_in_mode", "Live devices", labels=["mode"])
        for mode in sorted(self._modes):
            metric.add_metric([mode], counts[mode])
        return metric


class _ServiceCollector(Collector):
    def __init__(self, consumer: Consumer) -> None:
        self._consumer = consumer

    def collect(self) -> Iterator[Metric]:
        consumer = self._consumer
        stats = consumer.call(consumer.service.stats).result(ANSWER_S)
        rejected = {reason.value: stats.rejected.get(reason, 0) for reason in Reason}
        yield _counter("samples_received", "Samples decoded", stats.samples_received)
        yield _counter("samples_used", "Samples that reached the grid", stats.samples_used)
        yield _counter("gaps", "Gaps of over a second", stats.gaps)
        yield _counter("clock_restarts", "Clocks that restarted", stats.clock_restarts)
        yield _counter("predictions", "Predictions made", stats.predictions)
        yield _by_reason("samples_dropped", "Samples dropped", stats.samples_dropped)
        yield _by_reason("messages_skipped", "Messages skipped whole", rejected)
        yield _gauge("samples_held", "Samples not yet used or dropped", stats.samples_pending)
        yield _gauge("lag_seconds", "How much later than usual samples are served", stats.lag_s)
        yield _gauge("devices_shed", "Devices shed under overload", stats.devices_shed)


def _counter(name: str, text: str, value: int) -> Metric:
    return CounterMetricFamily(f"streamer_{name}", text, value)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"streamer_{name}", text, float(value))


def _by_reason(name: str, text: str, counts: Mapping[str, int]) -> Metric:
    metric = CounterMetricFamily(f"streamer_{name}", text, labels=["reason"])
    for reason, count in counts.items():
        metric.add_metric([reason], count)
    return metric
