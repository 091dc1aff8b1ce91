"""Work that other threads need done on the service's."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Calls:
    """A queue of functions of `now`, each with the future of its result."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Callable[[float], Any], Future[Any]]] = deque()
        self._answers: deque[tuple[Future[Any], Any]] = deque()

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add[Result](self, work: Callable[[float], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.append((work, future))
        return future

    def make(self, now: float) -> None:
        """Do the work that waits."""
        for _ in range(len(self._queue)):
            work, future = self._queue.popleft()
            if future.set_running_or_notify_cancel():
                self._answers.append((future, work(now)))

    def answer(self) -> None:
        """Call this after the step that follows `make`, so that a reply sees what came of it."""
        while self._answers:
            future, result = self._answers.popleft()
            future.set_result(result)
