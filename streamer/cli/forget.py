"""The `forget` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamer.server.settings import BrokerSettings, setting


def forget(
    device: Annotated[str, Argument(help="The device's id.", show_default=False)],
    mqtt: BrokerSettings,
    record: Annotated[
        Path | None,
        setting(
            "RECORD",
            None,
            "Also erase it from this recording folder. Those that `run` used are known.",
        ),
    ] = None,
    mosquitto: Annotated[
        Path | None,
        setting(
            "MOSQUITTO",
            None,
            "The folder of your Mosquitto's logins. Default: as last given to `run` or `pair`.",
        ),
    ] = None,
    learner: Annotated[
        bool,
        Option("--learner", help="Only reset what has been learnt from its labels."),
    ] = False,
) -> None:
    """Remove a participant: history, recordings, learner, secret and retained messages."""
    from streamer.server import forget as withdrawal

    if learner:
        withdrawal.reset_learner(device, mqtt)
    else:
        withdrawal.forget(device, mqtt, record, mosquitto)
