from typing import Annotated, Literal

from typer import Option

from streamer.cli.groups import BrokerOptions
from streamer.cli.options import Seconds
from streamer.cli.terminal import log, stop_on_signals


def watch(
    connection: BrokerOptions,
    device: Annotated[
        list[str] | None, Option(help="Show only this device; may be repeated.")
    ] = None,
    format: Annotated[
        Literal["table", "jsonl"], Option(help="jsonl prints every prediction.")
    ] = "table",
    seconds: Seconds = None,
) -> None:
    """Show live predictions in the terminal."""
    from streamer.formats.device_ids import checked_device
    from streamer.mqtt.connection import Connection
    from streamer.mqtt.topics import Topics
    from streamer.server.watch import show, subscriptions

    wanted = subscriptions(
        Topics(connection.prefix), [checked_device(name) for name in device or ()]
    )
    with Connection(connection.address(), wanted) as link:
        stop = stop_on_signals(seconds)
        log.info("Watching %s.", link.address)
        show(link, stop, as_json=format == "jsonl")
