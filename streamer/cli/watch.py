"""The `watch` command."""

from typing import Annotated, Literal

from typer import Option

from streamer.cli.options import Seconds
from streamer.server.settings import BrokerSettings


def watch(
    mqtt: BrokerSettings,
    device: Annotated[
        list[str] | None,
        Option(help="Show only this device; may be repeated."),
    ] = None,
    format: Annotated[
        Literal["table", "jsonl"],
        Option(help="jsonl prints every prediction."),
    ] = "table",
    seconds: Seconds = None,
) -> None:
    """Show live predictions in the terminal."""
    from streamer.server.watch import watch as watch_devices

    watch_devices(mqtt, device or [], as_json=format == "jsonl", seconds=seconds)
