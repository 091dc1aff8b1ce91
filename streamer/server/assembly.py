"""Puts a worker together from its parts. A new sink is added in `_sinks`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from streamer.engine.engine import Engine, warm_up
from streamer.engine.learners import Learners
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device, plain_name
from streamer.model.model import Model
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.pulse import Pulse
from streamer.mqtt.topics import Topics
from streamer.server.settings import Settings
from streamer.service.history.historian import Historian
from streamer.service.history.teacher import Teacher
from streamer.service.service import Service
from streamer.sinks.broker import BrokerSink
from streamer.sinks.fleet import Fleet
from streamer.sinks.home_assistant import HomeAssistant
from streamer.sinks.recording_eraser import RecordingEraser
from streamer.sinks.sink import Sink
from streamer.storage.history.background import BackgroundWriter
from streamer.storage.history.reader import History
from streamer.storage.learners import LearnerStore
from streamer.storage.state import Places, state_folder
from streamer.storage.withdrawals import Withdrawals
from streamer.web.feed import LocalFeed
from streamer.worker.consumer import Consumer
from streamer.worker.history_publisher import HistoryPublisher
from streamer.worker.presence import Presence
from streamer.worker.routes import Routes, Share
from streamer.worker.withdrawal_relay import WithdrawalRelay


class Worker(NamedTuple):
    """A service with its consumer, and the feed of its pages."""

    consumer: Consumer
    feed: LocalFeed


class Assembly:
    """The plan of a worker. Making one checks the settings, and starts nothing."""

    def __init__(self, settings: Settings) -> None:
        self.topics = Topics(settings.mqtt.prefix)
        self.routes = _routes(settings, self.topics)
        self._settings = settings
        self._state = state_folder(settings.mqtt.state)
        self._model = Model.load(settings.model)
        self._name = plain_name(settings.cluster.worker_name)
        self._withdrawals = Withdrawals(self._state)
        self._relay = WithdrawalRelay(self._withdrawals, self.topics)
        self._hints = settings.units.hints()

    def open_session(self, address: Address) -> None:
        """Subscribe and leave, so that the broker queues the messages for `connected`."""
        _, connection = self._connection(address)
        with closing(connection):
            connection.connect()

    @contextmanager
    def connected(self, address: Address) -> Iterator[Worker]:
        """A worker that has reached its broker, and is ready to `serve`."""
        warm_up(self._model)
        presence, connection = self._connection(address)
        # NATS drops a client that publishes to a topic with a dot or a space in it.
        check_name = plain_name if self.routes.partitioned else checked_device
        fleet = Fleet()
        history = History(self._state)
        with ExitStack() as stack:
            learners = self._learners(stack)
            engine = Engine(self._model, self._settings.max_devices, learners, sets_aside=True)
            background = BackgroundWriter(history.database, self._settings.history.keep)
            historian = Historian(history, background, self._model, self._name)
            stack.enter_context(background)
            sinks = [*self._sinks(connection, presence, stack), fleet]
            publisher = None
            if self._settings.mqtt.broker:
                publisher = HistoryPublisher(address, self.topics, self._name, history.database)
                sinks.append(publisher)
            teacher = self._teacher(history, stack)
            service = Service(
                engine,
                historian,
                sinks,
                self._hints,
                check_name,
                teacher,
                withdrawals=self._withdrawals,
            )
            consumer = Consumer(connection, presence, self.routes, service, self._relay)
            consumer.connect(self._settings.wait)
            if publisher:
                stack.enter_context(publisher)
            families = engine.description.families
            pulse = Pulse(connection, presence.ping)
            feed = LocalFeed(fleet, history, consumer, families, self._settings.model, pulse)
            yield Worker(consumer, feed)

    def _connection(self, address: Address) -> tuple[Presence, Connection]:
        presence = Presence(address, self.topics, self._name, salt=address.password or "")
        subscriptions = [*self.routes.subscriptions, presence.ping, self._relay.topic]
        return presence, Connection(address, subscriptions, qos=1, session=presence.session)

    def _learners(self, stack: ExitStack) -> Learners | None:
        if not self._settings.learn:
            return None
        return stack.enter_context(LearnerStore(self._state, self._model))

    def _teacher(self, history: History, stack: ExitStack) -> Teacher | None:
        folder = self._settings.record
        if not self._settings.learn:
            return None
        if not folder:
            return stack.enter_context(Teacher(self._model, history, read_span=None))
        from streamer.storage.recordings.reader import read_span  # it imports a table library

        return stack.enter_context(Teacher(self._model, history, partial(read_span, folder)))

    def _sinks(self, connection: Connection, presence: Presence, stack: ExitStack) -> list[Sink]:
        modes = self._model.description.modes
        sinks: list[Sink] = [BrokerSink(connection, self.topics, self._name)]
        if self._settings.home_assistant:
            sinks.append(HomeAssistant(connection, self.topics, modes, presence.state))
        return sinks + self._recording_sinks(stack)

    def _recording_sinks(self, stack: ExitStack) -> list[Sink]:
        folder = self._settings.record
        recorded = Places.load(self._state).recordings
        if folder:
            recorded = sorted({*recorded, str(folder.resolve())})
        if not recorded:
            return []
        eraser = stack.enter_context(RecordingEraser(list(map(Path, recorded)), self._state))
        if not folder:
            return [eraser]
        from streamer.sinks.recorder import Recorder  # it imports a table library

        modes = self._model.description.modes
        recorder = stack.enter_context(Recorder(folder, modes, self._hints, eraser))
        with Places.changing(self._state) as places:  # so that `forget` finds it
            places.recordings = sorted({*places.recordings, *recorded})
        return [recorder, eraser]


def _routes(settings: Settings, topics: Topics) -> Routes:
    cluster = settings.cluster
    share = None
    if cluster.partitions:
        share = Share(cluster.worker, cluster.workers, cluster.partitions)
    elif cluster.workers > 1:
        raise StreamerError(
            "--workers divides the partitions of a NATS cluster: give --partitions too"
        )
    return Routes(topics, cluster.topic or (), share, cluster.sticky_share)
