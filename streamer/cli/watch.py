from typing import Annotated, Literal

from typer import Option

from streamer.cli.options import LOCAL_BROKER, Broker, Prefix, Seconds
from streamer.cli.terminal import log, stop_on_signals


def watch(
    broker: Broker = LOCAL_BROKER,
    device: Annotated[list[str] | None, Option(help="Show only this device; may be repeated.")] = None,
    format: Annotated[Literal["table", "jsonl"], Option(help="jsonl prints every prediction.")] = "table",
    seconds: Seconds = None,
    prefix: Prefix = "streamer",
) -> None:
    """Show live predictions in the terminal."""
    from streamer.cli.live_view import show, subscriptions
    from streamer.live.address import Address
    from streamer.live.link import Link
    from streamer.live.topics import Topics, checked_device

    wanted = subscriptions(Topics(prefix), [checked_device(name) for name in device or ()])
    with Link(Address.parse(broker), wanted) as link:
        log.info("Watching %s.", link.address)
        show(link, stop_on_signals(seconds), as_json=format == "jsonl")
