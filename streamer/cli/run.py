"""The `run` command."""

from streamer.cli.terminal import log_to_stderr
from streamer.server.settings import Settings


def run(settings: Settings) -> None:
    """Serve live predictions over MQTT and HTTP, with a dashboard."""
    log_to_stderr(as_json=settings.log_format == "json")
    from streamer.server.serve import serve

    serve(settings)
