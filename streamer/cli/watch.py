from typing import Annotated, Literal

from typer import Option

from streamer.cli.groups import BrokerOptions
from streamer.cli.options import Seconds
from streamer.cli.terminal import log, stop_on_signals


def watch(
    connection: BrokerOptions,
    device: Annotated[list[str] | None, Option(help="Show only this device; may be repeated.")] = None,
    format: Annotated[Literal["table", "jsonl"], Option(help="jsonl prints every prediction.")] = "table",
    seconds: Seconds = None,
) -> None:
    """Show live predictions in the terminal."""
    from streamer.cli.live_view import show, subscriptions
    from streamer.live.link import Link
    from streamer.live.topics import Topics, checked_device

    wanted = subscriptions(Topics(connection.prefix), [checked_device(name) for name in device or ()])
    with Link(connection.address(), wanted) as link:
        stop = stop_on_signals(seconds)
        log.info("Watching %s.", link.address)
        show(link, stop, as_json=format == "jsonl")
