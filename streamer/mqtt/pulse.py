"""Notices a frozen broker well before the connection's keep-alive does."""

from streamer.mqtt.connection import Connection

ASK_S = 2.0
SILENT_S = 6.0  # under the 10 s after which the devices would seem to be at fault


class Pulse:
    """A question that every broker answers, whatever the login may publish: a subscription.

    Nothing may be retained on the `topic`, since it would come again with each answer.
    """

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._topic = topic
        self._asked_at: float | None = None
        self._is_overdue = False  # the answer was, at the last check

    @property
    def beats(self) -> bool:
        """Whether the broker is connected and answers. Any thread may ask."""
        is_silent = self._is_overdue and self._connection.subscriptions.awaited
        return self._connection.connected and not is_silent

    def check(self, now: float) -> None:
        """Call this at least once a second, on the connection's thread."""
        connection = self._connection
        subscriptions = connection.subscriptions
        # While batches are full, the answer waits in the queue behind them.
        if self._asked_at is None or not connection.connected or connection.batch_was_full:
            self._asked_at = now
        waited = now - self._asked_at
        self._is_overdue = subscriptions.awaited and waited >= SILENT_S
        if waited >= ASK_S and not subscriptions.awaited:
            self._asked_at = now
            subscriptions.add(self._topic)
