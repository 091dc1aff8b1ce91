"""Deletes the sessions of stopped workers and dashboards, for which NATS would store for ever.

Usage: retire.py worker-3 ...
       retire.py --dashboard STATE_FOLDER
It takes the workers' own STREAMER_BROKER, STREAMER_USER, STREAMER_PASSWORD and STREAMER_CA_FILE.
"""

import logging
import os
import sys
from dataclasses import replace
from pathlib import Path

from filelock import Timeout
from paho.mqtt import MQTTException
from paho.mqtt.publish import single

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.client import Session
from streamer.mqtt.topics import Topics
from streamer.worker.history_follower import follower_lock, stored_session
from streamer.worker.presence import NameTaken, Presence


def retire(address: Address, name: str) -> None:
    presence = Presence(address, Topics(), name, salt=address.password or "")
    try:
        presence.look_around(for_orphans=False)
    except NameTaken:
        raise StreamerError(f"{name} is still running: stop it first") from None
    discard(address, presence.session, presence.state)


def retire_dashboard(address: Address, state: Path) -> None:
    session = stored_session(state, Topics())
    if session is None:
        raise StreamerError(f"no dashboard has run in {state}: give its state folder")
    try:
        with follower_lock(state, Topics()).acquire(timeout=0):
            discard(address, session, Topics().of_worker("dashboard", "retired"))
    except Timeout:
        raise StreamerError("the dashboard is still running: stop it first") from None


def discard(address: Address, session: Session, topic: str) -> None:
    """Connect with a clean session in its place, and clear what is retained on the topic."""
    single(
        topic,
        qos=1,
        retain=True,
        hostname=address.host,
        port=address.port,
        client_id=session.client_id,
        auth={"username": address.user, "password": address.password},
        tls=address.tls(),
    )


def address_from_environment() -> Address:
    broker = os.environ.get("STREAMER_BROKER")
    user = os.environ.get("STREAMER_USER")
    password = os.environ.get("STREAMER_PASSWORD")
    ca = os.environ.get("STREAMER_CA_FILE")
    if not (broker and user and password):
        sys.exit(__doc__)
    ca_file = Path(ca) if ca else None
    return replace(Address.parse(broker), user=user, password=password, ca_file=ca_file)


def main() -> None:
    logging.disable()  # paho calls its own disconnection an error
    try:
        match sys.argv[1:]:
            case ["--dashboard", state]:
                retire_dashboard(address_from_environment(), Path(state))
            case [] | ["--dashboard", *_]:
                sys.exit(__doc__)
            case names:
                for name in names:
                    retire(address_from_environment(), name)
    except (StreamerError, MQTTException, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
