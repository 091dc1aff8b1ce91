from typing import Annotated

from typer import Option

from streamer.cli.groups import BrokerOptions, WebOptions
from streamer.cli.options import ModelFile
from streamer.cli.terminal import stop_on_signals


def dashboard(
    connection: BrokerOptions,
    web: WebOptions,
    model: ModelFile = None,
    partitioned: Annotated[
        bool, Option("--partitioned", help="The broker is a NATS cluster that maps topics.")
    ] = False,
) -> None:
    """Serve the dashboard from a broker's topics, in front of any number of workers."""
    from streamer.access.pairing import Endpoints
    from streamer.model.model import Model
    from streamer.mqtt.connection import Connection
    from streamer.mqtt.topics import Topics
    from streamer.server.site import WebPort
    from streamer.sinks.fleet import KINDS
    from streamer.web.feed import BrokerFeed

    topics, port, families = (
        Topics(connection.prefix),
        WebPort(web, connection.state_folder),
        Model.load(model).description.families,
    )
    with Connection(connection.address(), [topics.every(kind) for kind in KINDS]) as link:
        feed, stop = BrokerFeed(link, topics, families, partitioned), stop_on_signals()
        with port.serving(feed, Endpoints(port.url, topics.prefix, link.address.port)):
            feed.follow(stop)
