"""The start and the stop of a thread that works in the background."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class Threaded(ABC):
    """Something with a thread of its own. Leaving its `with` block waits for that to end."""

    def __init__(self, name: str) -> None:
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._wake()
        self._thread.join()

    @abstractmethod
    def _run(self) -> None:
        """Work until `_stop` is set, and then finish."""

    def _wake(self) -> None:  # noqa: B027 (most wait on `_stop`)
        """End any other wait of the thread's."""
