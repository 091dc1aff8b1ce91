"""The `dashboard` command."""

from typing import Annotated

from typer import Option

from streamer.cli.options import ModelFile
from streamer.server.settings import BrokerSettings, WebSettings


def dashboard(
    mqtt: BrokerSettings,
    web: WebSettings,
    model: ModelFile = None,
    partitioned: Annotated[
        bool,
        Option("--partitioned", help="The broker is a NATS cluster that maps topics."),
    ] = False,
) -> None:
    """Serve the dashboard from a broker's topics, in front of any number of workers."""
    from streamer.server.dashboard import serve_dashboard

    serve_dashboard(mqtt, web, model, partitioned)
