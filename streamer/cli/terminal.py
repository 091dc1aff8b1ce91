"""The log on standard error, the encoding of the output, and Ctrl-C."""

import io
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
        text = record.getMessage()
        if record.exc_info:
            text += f": {record.exc_info[1]!r}"
        line = _json_line(record, text) if self.as_json else printable(text)
        with suppress(OSError):  # a full disk must not stop the service through its log
            # The stream is looked up each time, since a progress bar puts its own there.
            print(line, file=sys.stderr, flush=True)


def _json_line(record: logging.LogRecord, text: str) -> str:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": text,
    }
    return json.dumps(fields)


_handler = _Handler()


def log_to_stderr(as_json: bool = False) -> None:
    _handler.as_json = as_json
    logging.getLogger().addHandler(_handler)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def redirect_as_utf8() -> None:
    """Windows gives a file or a pipe cp1252, which lacks the tables' lines and many names."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            # Nor are line ends translated, which would double the CR of a CSV row.
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


def note_interrupts() -> threading.Event:
    """After a Ctrl-C the compiler can fail in ways that are no faults, and that nobody need see."""
    interrupted = threading.Event()
    usual_hook = sys.unraisablehook

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def report_unless_interrupted(unraisable: sys.UnraisableHookArgs) -> None:
        if not interrupted.is_set():
            usual_hook(unraisable)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = report_unless_interrupted
    return interrupted
