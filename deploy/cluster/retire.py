"""Deletes stopped workers' sessions, for which NATS would store messages for ever.

Usage: retire.py worker-3 ...
It takes the workers' own STREAMER_BROKER, STREAMER_USER, STREAMER_PASSWORD and STREAMER_CA_FILE.
"""

import logging
import os
import sys
from dataclasses import replace
from pathlib import Path

from paho.mqtt import MQTTException
from paho.mqtt.publish import single

from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.topics import Topics
from streamer.worker.presence import NameTaken, Presence


def retire(address: Address, name: str) -> None:
    presence = Presence(address, Topics(), name, salt=address.password or "")
    presence.look_around(for_orphans=False)  # raises if it is still running
    # Connecting with a clean session discards the stored one.
    # The empty message clears the retained state.
    single(
        presence.state,
        qos=1,
        retain=True,
        hostname=address.host,
        port=address.port,
        client_id=presence.session.client_id,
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
    names = sys.argv[1:]
    if not names:
        sys.exit(__doc__)
    logging.disable()  # paho calls its own disconnection an error
    for name in names:
        try:
            retire(address_from_environment(), name)
        except NameTaken:
            sys.exit(f"{name} is still running: stop it first")
        except (StreamerError, MQTTException, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
