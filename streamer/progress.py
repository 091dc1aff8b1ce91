"""Shows how far long work has come."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

PLAIN_PROGRESS_S = 5.0

log = logging.getLogger(__name__)


Report = Callable[[float], None]


def progress(task: str) -> AbstractContextManager[Report]:
    """A context that gives a function to call with the share done.

    A terminal gets a bar. A log gets a line now and then.
    """
    if sys.stderr.isatty():
        return _bar(task)
    return _log_lines(task)


@contextmanager
def _bar(task: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    title = task if task.isprintable() else ascii(task)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        number = bar.add_task(escape(title), total=1)
        yield lambda share: bar.update(number, completed=share)


@contextmanager
def _log_lines(task: str) -> Iterator[Report]:
    logged_at = time.monotonic()

    def report(share: float) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at >= PLAIN_PROGRESS_S:
            logged_at = time.monotonic()
            log.info("%s: %d%%", task, 100 * share)

    yield report
