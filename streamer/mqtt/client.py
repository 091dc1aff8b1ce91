"""Sets up a paho client for an address and a session."""

import hashlib
from typing import Any, NamedTuple

from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from streamer.mqtt.address import Address
from streamer.mqtt.buffered import BufferedClient

ANSWER_S = 5.0  # the wait for each of the broker's answers
KEEPALIVE_S = 10  # a broker that goes silent is given up after twice this
SESSION_EXPIRY_S = 86_400
MAX_UNCONFIRMED = 60_000  # of our own messages at QoS 1
MAX_UNACKNOWLEDGED = 1024  # of the broker's: two batches


class Session(NamedTuple):
    """An MQTT session, which the broker keeps while its client is away.

    Its client acknowledges each message itself.
    """

    client_id: str
    will_topic: str = ""
    will: bytes = b""

    @classmethod
    def named_after(cls, text: str, will_topic: str = "", will: bytes = b"") -> Session:
        """With an id of 23 letters and digits, which every broker must take."""
        digest = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
        return cls(f"streamer{digest[:15]}", will_topic, will)


def new_client(address: Address, session: Session | None) -> BufferedClient:
    websockets = address.scheme in ("ws", "wss")
    if address.version == 5:
        protocol = MQTTProtocolVersion.MQTTv5
        clean_session = None  # said when connecting
    else:
        protocol = MQTTProtocolVersion.MQTTv311
        clean_session = session is None
    client = BufferedClient(
        CallbackAPIVersion.VERSION2,
        session.client_id if session else "",
        clean_session=clean_session,
        protocol=protocol,
        transport="websockets" if websockets else "tcp",
        reconnect_on_failure=False,
        manual_ack=session is not None,
    )
    if websockets and address.path:
        client.ws_set_options(address.path)
    if context := address.tls():
        client.tls_set_context(context)
    if address.user:
        client.username_pw_set(address.user, address.password)
    if session and session.will_topic:
        client.will_set(session.will_topic, session.will, qos=1, retain=True)
    client.connect_timeout = ANSWER_S
    client.max_queued_messages_set(MAX_UNCONFIRMED)
    client.on_socket_register_write = _write_later
    return client


def connect_options(address: Address, session: Session | None) -> dict[str, Any]:
    """The keyword arguments of paho's `connect`."""
    if address.version != 5 or not session:
        return {"keepalive": KEEPALIVE_S}
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = SESSION_EXPIRY_S
    properties.ReceiveMaximum = MAX_UNACKNOWLEDGED
    return {"keepalive": KEEPALIVE_S, "clean_start": False, "properties": properties}


def _write_later(*_: object) -> None:
    """With this callback set, paho leaves the writing to `flush`."""
