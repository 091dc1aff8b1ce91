"""Logs and signals."""

import json
import logging
import signal
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime

from streamer.output.text import printable

log = logging.getLogger("streamer")


class _Handler(logging.Handler):
    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage() + (f": {record.exc_info[1]!r}" if record.exc_info else "")
        if self.as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = json.dumps(
                {
                    "time": time,
                    "level": record.levelname.lower(),
                    "logger": record.name,
                    "message": text,
                }
            )
        else:
            line = printable(text)
        with suppress(OSError):  # a full disk must not stop the service through its log
            # The stream is looked up each time, since a progress bar puts its own there.
            print(line, file=sys.stderr, flush=True)


_handler = _Handler()


def log_to_stderr(as_json: bool = False) -> None:
    _handler.as_json = as_json
    logging.getLogger().addHandler(_handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def note_interrupts() -> threading.Event:
    """After a Ctrl-C the compiler can fail in ways that are no faults, and that nobody needs to see."""
    interrupted, usual = threading.Event(), sys.unraisablehook

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = lambda unraisable: None if interrupted.is_set() else usual(unraisable)
    return interrupted


def stop_on_signals(seconds: float | None = None) -> threading.Event:
    """An event set by Ctrl-C, SIGTERM, a closed terminal or the passing of `seconds`. A second Ctrl-C interrupts."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if (
        hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    ):  # as under nohup
        signal.signal(signal.SIGHUP, handle)
    if seconds is not None:
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        timer.start()
    return stop
