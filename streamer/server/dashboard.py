"""Serves the pages from a broker's topics, in front of any number of workers."""

from pathlib import Path

from streamer.model.model import Model
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.server.broker import locate_broker
from streamer.server.endpoints import find_endpoints
from streamer.server.services import Service, StoredAddress, announced
from streamer.server.settings import (
    BrokerSettings,
    HistorySettings,
    OwnBrokerSettings,
    UnitSettings,
    WebSettings,
)
from streamer.server.signals import stop_on_signals
from streamer.server.web_port import WebPort
from streamer.sinks.fleet import KINDS
from streamer.storage.history.reader import History
from streamer.storage.state import state_folder
from streamer.storage.withdrawals import Withdrawals
from streamer.web.broker_feed import BrokerFeed
from streamer.worker.history_follower import HistoryFollower


def serve_dashboard(
    mqtt: BrokerSettings,
    web: WebSettings,
    mqtt_ports: OwnBrokerSettings,
    kept: HistorySettings,
    units: UnitSettings,
    model: Path | None,
    partitioned: bool,
) -> None:
    hints = units.hints()
    topics = Topics(mqtt.prefix)
    state = state_folder(mqtt.state)
    port = WebPort(web, state, "dashboard", topics.prefix)
    history = History(state)
    families = Model.load(model).description.families
    broker = locate_broker(mqtt)
    address = broker.address
    endpoints = find_endpoints(port, broker, topics.prefix, mqtt_ports)
    has_logins = port.keyring is not None
    service = Service(None, endpoints, has_logins, StoredAddress.of(address), broker.is_own)
    with (
        HistoryFollower(address, topics, history, kept.keep) as follower,
        Connection(address, [topics.every(kind) for kind in KINDS]) as connection,
    ):
        feed = BrokerFeed(
            history,
            follower,
            connection,
            topics,
            families,
            model,
            partitioned,
            Withdrawals(state),
            hints,
        )
        stop = stop_on_signals()
        with announced(state, service), port.serving(feed, endpoints):
            feed.follow(stop)
