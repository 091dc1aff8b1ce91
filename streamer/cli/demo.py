"""The `demo` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streamer.cli.options import Seconds
from streamer.server.settings import MAX_PORT


def _port(text: str) -> Any:
    return Option(min=0, max=MAX_PORT, metavar="<port>", help=text)


def demo(
    seconds: Seconds = None,
    web_port: Annotated[
        int | None,
        _port("The dashboard's port. Default: 8000, or any free one."),
    ] = None,
    mqtt_port: Annotated[
        int | None,
        _port("The broker's port. Default: 1883, or any free one."),
    ] = None,
    save: Annotated[
        Path | None,
        Option(help="Where to save a simulated trip. Default: a temporary folder."),
    ] = None,
) -> None:
    """Watch simulated travellers being classified live, with no set-up."""
    from streamer.server.demo import run_demo

    run_demo(seconds, web_port, mqtt_port, save)
