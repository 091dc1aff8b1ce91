"""Work that other threads need done on the service's."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class Calls:
    """A queue of functions of `now`, each with the future of its result."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Callable[[float], Any], Future[Any]]] = deque()

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add(self, work: Callable[[float], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.append((work, future))
        return future

    @contextmanager
    def answering(self, now: float) -> Iterator[None]:
        """Do the waiting work on entry. Answer on exit, so that a reply sees what came of it."""
        answers = []
        for _ in range(len(self._queue)):
            work, future = self._queue.popleft()
            if future.set_running_or_notify_cancel():
                answers.append((future, work(now)))
        yield
        for future, result in answers:
            future.set_result(result)
