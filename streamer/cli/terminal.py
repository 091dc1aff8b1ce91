"""Logs and signals."""

import logging
import signal
import sys
import threading

from streamer.formats.text import printable

log = logging.getLogger("streamer")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    log.addHandler(_Handler())
    log.setLevel(logging.INFO)
    log.propagate = False


def stop_on_signals(seconds: float | None = None) -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets, or the passing of `seconds`. A second Ctrl-C interrupts."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if seconds is not None:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        timer.start()
    return stop
