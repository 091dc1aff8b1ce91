"""Appends to the files of a recording folder. None is kept open, so any number of devices fits."""

import os
from collections.abc import Iterable
from pathlib import Path

from streamer.storage.recordings import layout, lines
from streamer.storage.recordings.lines import SentLabel

_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


def append(path: Path, text: bytes | memoryview, header: bytes = b"") -> None:
    """All of it in one write, or nothing. With a `header`, the file may be a new one."""
    # A Python file costs more to open than the write does.
    descriptor = os.open(path, _APPEND | os.O_CREAT if header else _APPEND, 0o666)
    try:
        if header and not os.fstat(descriptor).st_size:
            text = header + text
        written = 0
        try:
            while written < len(text):  # after a short write, the next one raises the cause
                written += os.write(descriptor, text[written:])
        except OSError:
            if size := os.fstat(descriptor).st_size - written:
                os.ftruncate(descriptor, size)
            else:
                path.unlink()
            raise
    finally:
        os.close(descriptor)


def append_labels(device_folder: Path, labels: Iterable[SentLabel]) -> None:
    log = layout.label_log(device_folder)
    text = lines.label_lines(labels)
    if _ends_within_a_line(log):  # as an editor or a power cut can leave it
        text = b"\n" + text
    append(log, text, lines.header_line(layout.LabelRow))


def _ends_within_a_line(path: Path) -> bool:
    if not path.exists() or not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
