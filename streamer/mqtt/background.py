"""Runs a blocking step on another thread, so that the caller's can carry on."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future


def in_background[Result](
    work: Callable[[], Result],
    on_done: Callable[[], None],
) -> Generator[None, None, Result]:
    """Yield until `work` has ended, then return or raise what it did."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        on_done()

    # A daemon, since nothing can interrupt a name lookup and a stop must not wait for one.
    threading.Thread(target=run, name="mqtt-connect", daemon=True).start()
    while not future.done():
        yield
    return future.result()
