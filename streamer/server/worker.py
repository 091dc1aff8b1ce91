"""Puts a worker together from its parts, for `run` and `demo`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streamer.engine.engine import Engine, warm_up
from streamer.formats.device_ids import checked_device, plain_name
from streamer.formats.hints import NO_HINTS, Hints
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.service.service import Service
from streamer.sinks.broker import BrokerSink
from streamer.sinks.fleet import Fleet
from streamer.sinks.home_assistant import HomeAssistant
from streamer.sinks.sink import Sink
from streamer.web.feed import LocalFeed
from streamer.worker.consumer import Consumer
from streamer.worker.presence import Presence
from streamer.worker.routes import Routes


@dataclass(frozen=True)
class Settings:
    topics: Topics
    routes: Routes
    name: str = "main"
    hints: Hints = NO_HINTS
    record: Path | None = None
    home_assistant: bool = False


class Worker(NamedTuple):
    consumer: Consumer
    feed: LocalFeed


@contextmanager
def assembled(engine: Engine, address: Address, settings: Settings) -> Iterator[Worker]:
    """Not yet connected."""
    topics, routes, modes = settings.topics, settings.routes, engine.model.description.modes
    warm_up(engine.model)
    presence = Presence(address, topics, plain_name(settings.name), salt=address.password or "")
    link, fleet = (
        Connection(
            address, [*routes.subscriptions, presence.ping], qos=1, session=presence.session
        ),
        Fleet(),
    )
    sinks: list[Sink] = [BrokerSink(link, topics, settings.name), fleet]
    if settings.home_assistant:
        sinks.append(HomeAssistant(link, topics, modes, presence.state))
    with ExitStack() as stack:
        recorder = None
        if settings.record:
            from streamer.sinks.recorder import Recorder

            sinks.append(recorder := stack.enter_context(Recorder(settings.record, modes)))
        # NATS drops a client that publishes to a topic with a dot or a space in it.
        service = Service(
            engine, sinks, settings.hints, plain_name if routes.partitioned else checked_device
        )
        consumer = Consumer(link, presence, routes, service)
        yield Worker(
            consumer, LocalFeed(fleet, consumer, lambda: recorder.problem if recorder else "")
        )
