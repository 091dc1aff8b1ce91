"""One connection to a broker, driven from the caller's own thread."""

import logging
import select
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from streamer.errors import StreamerError
from streamer.mqtt.address import Address, Node
from streamer.mqtt.background import in_background
from streamer.mqtt.buffered import BufferedSocket
from streamer.mqtt.client import ANSWER_S, Session, connect_options, new_client
from streamer.mqtt.packets import Message
from streamer.mqtt.subscriptions import Subscriptions

MAX_BATCH = 512
MAX_BATCH_BYTES = 2**23
CONGESTED_BYTES = 2**22  # with more than this unsent, reading pauses
MAX_UNSENT_BYTES = 2**26  # and with more than this, the connection is given up
POLL_S = 0.05
UPKEEP_S = 0.2  # between two looks at the keep-alive

log = logging.getLogger(__name__)


class Unreachable(StreamerError):
    """A failure to connect that may pass, unlike a refused login or certificate."""


class Connection:
    """A connection to a broker. Entering it connects and subscribes, or raises.

    Only `connect` and `close` wait for the broker. While there is none, messages at QoS 1 are
    kept in order for the next, and those at QoS 0 are dropped.
    """

    def __init__(
        self,
        address: Address,
        topics: Sequence[str] = (),
        qos: int = 0,
        session: Session | None = None,
    ) -> None:
        self.address = address
        self.resumed = False  # whether the broker had kept the session
        self.batch_was_full = False
        self.reading_s = 0.0  # what the last batch took to read, apart from waiting
        self.read_at = 0.0
        self._session = session
        self._node = 0
        self._in_handshake = False
        self._answer: Any = None  # to CONNECT
        self._inbox: list[Message] = []
        self._inbox_bytes = 0
        self._unacknowledged: set[int] = set()  # ids that came over the present socket
        self._upkeep_at = 0.0
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._client = new_client(address, session)
        self._client.on_connect = self._on_connect
        self._client.take = self._take
        self.subscriptions = Subscriptions(self._client, topics, qos)
        self.publish = self._client.publish
        self.publish_and_forget = self._client.publish_and_forget

    def __enter__(self) -> Self:
        self.connect()
        if refused := self.subscriptions.refused:
            self.close()
            raise StreamerError(
                f"{self.address} refused the subscription to {refused[0]}: check its access rules"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        return self._client.socket() is not None and not self._in_handshake

    @property
    def unconfirmed(self) -> int:
        """How many messages at QoS 1 the broker has yet to acknowledge."""
        return self._client.unconfirmed

    def connect(self) -> None:
        for _ in self.connect_in_steps():
            self._turn(POLL_S)

    def connect_in_steps(self) -> Iterator[None]:
        """Connect to the first node that answers, yielding in place of waiting.

        Call `receive` between the steps.
        """
        nodes = self.address.nodes
        for remaining in reversed(range(len(nodes))):
            try:
                yield from self._connect_to(nodes[self._node])
                return
            except Unreachable:
                self._node = (self._node + 1) % len(nodes)
                if not remaining:
                    raise

    def close(self) -> None:
        """Give the broker a few seconds to take what was published, then hang up."""
        deadline = time.monotonic() + ANSWER_S
        while self.connected and time.monotonic() < deadline:
            if not self.flush() and not self.unconfirmed:
                break
            self._empty_inbox()
            self._turn(POLL_S)
        self._hang_up()
        self._woken.close()
        self._waker.close()

    def wake(self) -> None:
        """Make `receive` return now. Any thread may call this."""
        with suppress(OSError):  # it is awake already, or closed
            self._waker.send(b".")

    def receive(self, timeout: float) -> list[Message]:
        """Send what was published, then take the waiting messages.

        It waits only for the first, and for no longer than `timeout`.
        """
        self.batch_was_full = False
        self.reading_s = 0.0
        if self._in_handshake:
            self._turn(timeout)
            return []
        if self._pauses_reading():
            self._wait(timeout, to_read=False, to_write=True)
            return []
        self._turn(0 if self._inbox else timeout)
        self.batch_was_full = self._inbox_is_full()
        opened: Any = self._client.socket()
        if self.batch_was_full and isinstance(opened, BufferedSocket):
            opened.read_ahead()
        return self._empty_inbox()

    def acknowledge(self, mid: int, qos: int) -> None:
        """Acknowledge a message, unless it came before a reconnection: its id is then void."""
        if mid in self._unacknowledged:
            self._unacknowledged.remove(mid)
            self._client.ack(mid, qos)

    def publish_surely(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Publish at QoS 1."""
        self.publish(topic, payload, 1, retain)

    def flush(self) -> int:
        """Write without waiting. Returns roughly the bytes that are left."""
        unsent = self._client.flush()
        if unsent <= MAX_UNSENT_BYTES:
            return unsent
        log.warning("The broker at %s takes messages too slowly.", self.address)
        self._client.drop_socket()
        return 0

    def is_congested(self) -> bool:
        """Whether the broker is so far behind that a sender should wait."""
        return self.flush() > CONGESTED_BYTES

    def _pauses_reading(self) -> bool:
        """Reading would only add to what is unsent. A rare read still finds a dead broker."""
        return self.is_congested() and time.monotonic() - self.read_at < ANSWER_S

    def _turn(self, timeout: float) -> None:
        unsent = self.flush()
        opened: Any = self._client.socket()
        if opened is None or not opened.pending():
            self._wait(timeout, to_read=True, to_write=unsent > 0)
        if opened is None:
            return
        self.read_at = time.monotonic()
        while not self._inbox_is_full():
            before = len(self._inbox)
            failure = self._client.loop_read()
            if failure or (len(self._inbox) == before and not opened.pending()):
                break
        self.reading_s = time.monotonic() - self.read_at
        if self.read_at >= self._upkeep_at:
            self._upkeep_at = self.read_at + UPKEEP_S
            self._client.loop_misc()
            self.subscriptions.retry()

    def _wait(self, timeout: float, to_read: bool, to_write: bool) -> None:
        """Wait until the socket is ready, or for `wake`."""
        opened = self._client.socket()
        readers: list[Any] = [self._woken]
        writers: list[Any] = []
        if opened and to_read:
            readers.append(opened)
        if opened and to_write:
            writers.append(opened)
        readable, _, _ = select.select(readers, writers, [], timeout)
        if self._woken in readable:
            self._woken.recv(4096)

    def _inbox_is_full(self) -> bool:
        return len(self._inbox) >= MAX_BATCH or self._inbox_bytes >= MAX_BATCH_BYTES

    def _empty_inbox(self) -> list[Message]:
        messages = self._inbox
        self._inbox = []
        self._inbox_bytes = 0
        return messages

    def _connect_to(self, node: Node) -> Iterator[None]:
        self._hang_up()
        opened = yield from in_background(lambda: self._open_socket(node), self.wake)
        self._answer = None
        self._unacknowledged.clear()
        self._in_handshake = True
        self._client.connect_over(opened, **connect_options(self.address, self._session))
        deadline = time.monotonic() + ANSWER_S
        while self._awaits_answer() and time.monotonic() < deadline:
            yield
        self._in_handshake = False
        if self._answer is None or self._answer.is_failure or not self.connected:
            self._hang_up()
            raise _handshake_error(self.address, self._answer)

    def _awaits_answer(self) -> bool:
        # A session's queued messages may come before the answer to a subscription.
        if self._client.socket() is None or self._inbox_is_full():
            return False
        return self._answer is None or self.subscriptions.awaited

    def _open_socket(self, node: Node) -> Any:
        try:
            return self._client.open_socket(node.host, node.port)
        except ssl.SSLCertVerificationError as error:
            raise StreamerError(
                f"cannot trust {self.address} ({error.verify_message}): give --ca-file"
            ) from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            fix = "check the address, and that the broker or `streamer run` has been started"
            raise Unreachable(f"cannot reach a broker at {self.address} ({cause}): {fix}") from None

    def _hang_up(self) -> None:
        self._client.disconnect()
        self._client.loop_write()
        self._client.drop_socket()

    def _on_connect(self, _client: Any, _data: Any, flags: Any, answer: Any, more: Any) -> None:
        self._answer = answer
        self.resumed = flags.session_present
        if not answer.is_failure:
            self._client.keep_to(getattr(more, "ReceiveMaximum", None))
            self.subscriptions.request_all()

    def _take(self, message: Message) -> None:
        if self._session:
            if message.qos:
                self._unacknowledged.add(message.mid)
        elif message.retain and not self.subscriptions.cover(message.topic):
            # A plain amqtt broker greets a new client with what is retained for any other.
            return
        self._inbox.append(message)
        self._inbox_bytes += len(message.payload)


def _handshake_error(address: Address, answer: Any) -> StreamerError:
    if answer in ("Not authorized", "Bad user name or password"):
        return StreamerError(
            f"the broker at {address} refused the login: check the user and the password"
        )
    if answer is not None and answer.is_failure:
        return Unreachable(f"the broker at {address} refused the connection: {answer}")
    return Unreachable(
        f"no MQTT answer from {address}: check the port, the scheme and any client certificate"
    )
