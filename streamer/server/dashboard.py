"""Serves the pages from a broker's topics, in front of any number of workers."""

from pathlib import Path

from streamer.access.pairing import Endpoints
from streamer.model.model import Model
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.server.broker import find_broker
from streamer.server.settings import BrokerSettings, HistorySettings, WebSettings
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
    kept: HistorySettings,
    model: Path | None,
    partitioned: bool,
) -> None:
    topics = Topics(mqtt.prefix)
    state = state_folder(mqtt.state)
    port = WebPort(web, state)
    history = History(state)
    families = Model.load(model).description.families
    address = find_broker(mqtt)
    with (
        HistoryFollower(address, topics, history, kept.keep) as follower,
        Connection(address, [topics.every(kind) for kind in KINDS]) as connection,
    ):
        feed = BrokerFeed(
            history, follower, connection, topics, families, partitioned, Withdrawals(state)
        )
        stop = stop_on_signals()
        with port.serving(feed, Endpoints(port.url, topics.prefix, address.port)):
            feed.follow(stop)
