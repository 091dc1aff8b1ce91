"""The `run` command."""

from contextlib import ExitStack

from streamer.cli.terminal import log_to_stderr
from streamer.server.settings import Settings


def run(settings: Settings) -> None:
    """Serve live predictions over MQTT and HTTP, with a dashboard."""
    log_to_stderr(as_json=settings.log_format == "json")
    from streamer.server.services import starting
    from streamer.storage.state import state_folder

    with ExitStack() as start:
        # Before the slow imports, so that a `replay` that is started at once sees it.
        start.enter_context(starting(state_folder(settings.mqtt.state)))
        from streamer.server.serve import serve

        serve(settings, on_ready=start.close)
