"""Writes the logins that `streamer pair` has made as NATS users: logins.py FILE

With STREAMER_BROKER set, it also tells the workers who is withdrawn and who is paired again.
"""

import json
import os
import sys
from pathlib import Path

from streamer.access.keyring import ADMIN, SERVICE, Keyring, Secrets
from streamer.errors import StreamerError
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.server.broker import find_broker
from streamer.server.settings import BrokerSettings
from streamer.storage.state import state_folder, write_private
from streamer.worker.withdrawal_relay import WithdrawalRelay

TRUSTED = ["streamer.>", "part.>", "homeassistant.>"]
# This delivers a subscription at QoS 1. Devices get none, so they cannot make the store grow.
QOS_1 = "$MQTT.sub.>"


def user(name: str, password: str, publish: list[str], subscribe: list[str]) -> str:
    permissions = {"publish": publish, "subscribe": subscribe}
    return json.dumps(
        {
            "user": name,
            "password": password,
            "allowed_connection_types": ["MQTT"],
            "permissions": permissions,
        }
    )


def authorization(secrets: Secrets) -> str:
    trusted = {ADMIN: secrets.admin, SERVICE: secrets.service}
    users = [user(name, secret, TRUSTED, [*TRUSTED, QOS_1]) for name, secret in trusted.items()]
    for device, secret in secrets.devices.items():
        # NATS checks a publication after it has mapped the subject.
        publish = [f"part.*.{device}.accel", f"part.*.{device}.label"]
        subscribe = [f"streamer.{device}.mode", f"streamer.{device}.change"]
        users.append(user(device, secret, publish, subscribe))
    lines = "".join(f"    {line}\n" for line in users)
    return "authorization {\n  timeout: 10\n  users: [\n" + lines + "  ]\n}\n"


def publish_withdrawals(keyring: Keyring, broker: str) -> None:
    ca_file = os.environ.get("STREAMER_CA_FILE")
    settings = BrokerSettings(
        broker=broker,
        user=SERVICE,
        password=keyring.secrets.service,
        ca_file=Path(ca_file) if ca_file else None,
        state=keyring.folder,
    )
    with Connection(find_broker(settings)) as connection:
        WithdrawalRelay(keyring.withdrawals, Topics()).publish(connection)


def main() -> None:
    chosen = os.environ.get("STREAMER_STATE")
    keyring = Keyring(state_folder(Path(chosen) if chosen else None))
    if len(sys.argv) != 2 or not keyring.exists:
        sys.exit("usage: logins.py FILE, after `streamer pair` and with the same STREAMER_STATE")
    write_private(Path(sys.argv[1]), authorization(keyring.secrets).encode())
    broker = os.environ.get("STREAMER_BROKER")
    if broker and keyring.withdrawals.current.own.stamp:
        try:
            publish_withdrawals(keyring, broker)
        except StreamerError as error:
            sys.exit(f"the file is written, but the workers lack the withdrawals: {error}")


if __name__ == "__main__":
    main()
