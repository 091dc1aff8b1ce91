"""What the pages read from and send to."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from streamer.engine.results import Status
from streamer.mqtt.connection import Connection
from streamer.mqtt.pulse import Pulse
from streamer.service.receipts import Receipt
from streamer.service.rejection import NO_BROKER, Rejection
from streamer.sinks.fleet import ChartData, DeviceView, Fleet
from streamer.storage.history.reader import History
from streamer.worker.consumer import Consumer

CHART_S = 10.0  # a chart's data outlasts its last viewer by this
MAX_CHARTS = 50


class Feed(ABC):
    """The web server's side of a service, whether that is in this process or behind a broker."""

    def __init__(
        self,
        fleet: Fleet,
        history: History,
        connection: Connection,
        families: dict[str, str],
        model_file: Path | None,
    ) -> None:
        self.fleet = fleet
        self.history = history
        self.connection = connection
        self.families = families  # by mode
        self.model_file = model_file  # for replays; None is the shipped model

    @abstractmethod
    async def send_samples(self, device: str, payload: bytes) -> Receipt | Rejection | None:
        """None if they have only been passed on."""

    @abstractmethod
    async def send_label(self, device: str, payload: bytes) -> Rejection | None: ...

    async def status(self, device: str) -> Status | None:
        return self.view(device).status

    @abstractmethod
    def problems(self) -> list[str]: ...

    def condition(self) -> dict[str, Any]:
        """The fields that a page's banner is made from, for a view of all devices."""
        return {"problems": self.problems(), "outage": False}

    def view(self, device: str) -> DeviceView:
        return self.fleet.views.get(device) or DeviceView(self.fleet.outages)

    def keep_charting(self, device: str) -> ChartData:
        charts = self.fleet.charts
        chart = charts.get(device) or ChartData()
        chart.viewed_at = time.monotonic()
        if len(charts) < MAX_CHARTS:
            charts[device] = chart
        return chart

    def each_second(self) -> None:
        """Drop the charts that nobody views."""
        for device, chart in list(self.fleet.charts.items()):
            if time.monotonic() - chart.viewed_at > CHART_S:
                self.fleet.charts.pop(device, None)


class LocalFeed(Feed):
    """The feed of a service in this process."""

    def __init__(
        self,
        fleet: Fleet,
        history: History,
        consumer: Consumer,
        families: dict[str, str],
        model_file: Path | None,
        pulse: Pulse,
    ) -> None:
        super().__init__(fleet, history, consumer.connection, families, model_file)
        self._pulse = pulse
        self._consumer = consumer
        self._service = consumer.service
        fleet.outages.has_broker = lambda: pulse.beats

    async def send_samples(self, device: str, payload: bytes) -> Receipt | Rejection:
        answer: Future[Receipt | Rejection] = Future()
        answer.set_running_or_notify_cancel()  # a sender that hangs up cancels nothing
        offer = self._service.offer_for_receipt
        self._consumer.call(lambda now: offer(device, payload, now, answer.set_result))
        receipt = await asyncio.wrap_future(answer)
        if view := self.fleet.views.get(device):
            view.is_direct = True
        return receipt

    async def send_label(self, device: str, payload: bytes) -> Rejection | None:
        return await self._call(lambda now: self._service.offer_label(device, payload, now))

    async def status(self, device: str) -> Status | None:
        return await self._call(lambda now: self._service.status(device, now))

    def problems(self) -> list[str]:
        problems = [] if self._pulse.beats else [NO_BROKER.text]
        return problems + self._consumer.problems()

    def each_second(self) -> None:
        super().each_second()
        self._consumer.call(self._pulse.check)

    async def _call[Result](self, work: Callable[[float], Result]) -> Result:
        return await asyncio.wrap_future(self._consumer.call(work))
