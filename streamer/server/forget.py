"""Withdraws a participant: removes all that is kept of one device."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from streamer.access.keyring import Keyring
from streamer.access.mosquitto import logins_writer, remove_own_login
from streamer.access.saved_queue import erase_from_queues
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.mqtt.connection import Connection
from streamer.server.orders import Audience, audiences, give_order
from streamer.server.services import known_services
from streamer.server.settings import DEFAULT_PREFIX, BrokerSettings
from streamer.sinks.home_assistant import STATE, discovery_topic
from streamer.storage.history.database import Database
from streamer.storage.history.messages import KIND, encode_changes
from streamer.storage.history.reader import History, has_history
from streamer.storage.history.writer import HistoryWriter
from streamer.storage.names import safe_name
from streamer.storage.recordings.layout import device_folder, is_recording_folder
from streamer.storage.recordings.removal import remove_device_folder
from streamer.storage.state import (
    Places,
    learner_folder,
    logins_folder,
    remove_learner_folder,
    state_folder,
)
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from streamer.timeline.changes import Erased
from streamer.worker.consumer import FORGET, RESET
from streamer.worker.withdrawal_relay import WithdrawalRelay

NOTICE_S = 1.5  # for a service to drop the device, and its recorder to finish a write
_ON_BROKER = "its retained messages and what a service holds remain"

log = logging.getLogger(__name__)


def forget(
    device: str, mqtt: BrokerSettings, record: Path | None = None, mosquitto: Path | None = None
) -> None:
    """Remove its secret, retained messages, history, learner and recordings, and say so."""
    checked_device(device)
    if record and not is_recording_folder(record):
        raise StreamerError(f"{record} is not a folder that `run --record` made: check the path")
    state = state_folder(mqtt.state)
    told = audiences(mqtt)
    had_history = _is_in_history(device, state)  # a running service will be first to erase it
    recordings = _recording_folders(device, state, record)
    had_recordings = [folder for folder in recordings if folder.is_dir()]
    left: list[str] = []
    with ExitStack() as stack:
        connections = []
        for audience in told:  # before a running service can clear the device's status
            wanted = [audience.topics.of(device, "status"), *audience.pongs]
            with _noting(left, audience, _ON_BROKER):
                connection = stack.enter_context(Connection(audience.address, wanted))
                connections.append((audience, connection))
        removed = _revoke(device, state, mosquitto, mqtt.prefix)  # so nothing new comes in
        for audience, connection in connections:
            with _noting(left, audience, _ON_BROKER):
                WithdrawalRelay(Withdrawals(state), audience.topics).publish(connection)
                removed += _withdraw(device, connection, audience, left)
    if removed and left:  # a service that got no order sees the withdrawal in the state folder
        time.sleep(NOTICE_S)
    removed += _remove_learner(device, state)
    for folder in recordings:
        with _noting(left, None, "its recordings remain"):
            if remove_device_folder(folder) or folder in had_recordings:
                removed.append(str(folder))
    with _noting(left, None, "its messages remain in Mosquitto's file"):
        if erase_from_queues(state, device):
            removed.append("its retained messages")
    with _noting(left, None, "its history remains"):
        if _erase_history(device, state) or had_history:
            removed.append("its history")
    _report(removed, left)
    if not removed:
        raise StreamerError(
            f"found no trace of {device!r}, so nothing was removed: "
            "check its id, --state and --record"
        )


def reset_learner(device: str, mqtt: BrokerSettings) -> None:
    """Remove only what has been learnt from the device's labels."""
    checked_device(device)
    left: list[str] = []
    was_told = False
    for audience in audiences(mqtt):
        with _noting(left, audience, "a running service may still hold its learner"):
            with Connection(audience.address, audience.pongs) as connection:
                give_order(connection, audience, device, RESET)
            was_told = True
    removed = _remove_learner(device, state_folder(mqtt.state))
    _report(removed, left)
    if not removed:
        print("Reset its learner, if it had one." if was_told else "It has no stored learner.")


@contextmanager
def _noting(left: list[str], audience: Audience | None, what: str) -> Iterator[None]:
    """Add a failure to `left`, so that it holds up nothing else."""
    try:
        yield
    except (StreamerError, OSError) as error:
        if audience and audience.is_guess:
            log.info(
                "No broker answers on the usual port. "
                "If one elsewhere has served the device, run this with --broker."
            )
        else:
            left.append(f"{what}, so run this again: {error}")


def _revoke(device: str, state: Path, mosquitto: Path | None, prefix: str) -> list[str]:
    keyring = Keyring(state)
    is_paired = keyring.exists and device in keyring.secrets.devices
    known = known_services(state)
    if known and prefix == DEFAULT_PREFIX:
        prefix = known[0].endpoints.prefix
    if keyring.exists or mosquitto:
        share = logins_writer(logins_folder(state, mosquitto), prefix)
        keyring.revoke([device], share, Withdrawal.FORGOTTEN)
    had_login = remove_own_login(state, device)
    if Places.load(state).first_phone == device:
        with Places.changing(state) as places:
            places.first_phone = None
    return ["its secret"] if is_paired or had_login else []


def _withdraw(
    device: str, connection: Connection, audience: Audience, left: list[str]
) -> list[str]:
    """Have the services drop the device, and clear its retained messages."""
    topics = audience.topics
    status = topics.of(device, "status")
    retained = [topics.of(device, kind) for kind in ("status", STATE, "accel", "label")]
    retained.append(discovery_topic(topics, device))
    before, after = give_order(connection, audience, device, FORGET)
    # For the dashboards, whether or not a worker is there to pass the order on.
    connection.publish_surely(topics.of_worker("forget", KIND), encode_changes([Erased(device)]))
    for topic in retained:
        connection.publish_surely(topic, b"", retain=True)
    newest = [message for message in after if message.topic == status and not message.retain]
    if audience.workers and newest and newest[-1].payload:
        left.append("the device is still sending: stop it, and run this again")
    had_status = any(message.topic == status and message.payload for message in before + after)
    return ["its retained messages"] if had_status else []


def _is_in_history(device: str, state: Path) -> bool:
    """A fault of the file is reported later, so that it holds up nothing else."""
    with suppress(StreamerError, sqlite3.Error):
        return has_history(state) and device in History(state)
    return False


def _erase_history(device: str, state: Path) -> bool:
    if not has_history(state):
        return False
    with closing(Database(state)) as database:
        return HistoryWriter(database).erase(device)


def _remove_learner(device: str, state: Path) -> list[str]:
    name = safe_name(device)
    return [str(learner_folder(state, name))] if remove_learner_folder(state, name) else []


def _recording_folders(device: str, state: Path, record: Path | None) -> list[Path]:
    folders = [Path(folder) for folder in Places.load(state).recordings]
    if record:
        folders.append(record.resolve())
    return [device_folder(folder, device) for folder in dict.fromkeys(folders)]


def _report(removed: list[str], left: list[str]) -> None:
    gone = ", ".join(dict.fromkeys(removed))
    if left:
        if gone:
            print(f"Not finished. Gone so far: {gone}.")
        raise StreamerError("; ".join(left))
    if gone:
        print(f"Removed {gone}.")
