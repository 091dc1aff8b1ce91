"""The `dashboard` command."""

from typing import Annotated

from typer import Option

from streamer.server.settings import (
    BrokerSettings,
    HistorySettings,
    ModelFile,
    OwnBrokerSettings,
    UnitSettings,
    WebSettings,
)


def dashboard(
    mqtt: BrokerSettings,
    web: WebSettings,
    mqtt_ports: OwnBrokerSettings,
    history: HistorySettings,
    units: UnitSettings,
    model: ModelFile = None,
    partitioned: Annotated[
        bool,
        Option("--partitioned", help="The broker is a NATS cluster that maps topics."),
    ] = False,
) -> None:
    """Serve the dashboard and keep the history, in front of any number of workers."""
    from streamer.server.dashboard import serve_dashboard

    serve_dashboard(mqtt, web, mqtt_ports, history, units, model, partitioned)
