"""Withdraws a participant: removes all that is kept of one device."""

import logging
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from streamer.access.keyring import Keyring
from streamer.access.mosquitto import logins_writer
from streamer.errors import StreamerError
from streamer.formats.device_ids import checked_device
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.server.broker import find_broker
from streamer.server.settings import BrokerSettings
from streamer.sinks.home_assistant import STATE, discovery_topic
from streamer.storage.history.database import Database
from streamer.storage.history.messages import KIND, encode_changes
from streamer.storage.history.reader import History, has_history
from streamer.storage.history.writer import HistoryWriter
from streamer.storage.names import safe_name
from streamer.storage.recordings.layout import device_folder, is_recording_folder
from streamer.storage.state import Places, learner_folder, remove_learner_folder, state_folder
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from streamer.timeline.changes import Erased
from streamer.worker.consumer import FORGET, RESET
from streamer.worker.withdrawal_relay import WithdrawalRelay

SETTLE_S = 1.5  # for a running service to drop the device, and its recorder to finish a write

log = logging.getLogger(__name__)


def forget(
    device: str, mqtt: BrokerSettings, record: Path | None = None, mosquitto: Path | None = None
) -> None:
    """Remove its secret, retained messages, history, learner and recordings, and say so."""
    checked_device(device)
    if record and not is_recording_folder(record):
        raise StreamerError(f"{record} is not a folder that `run --record` made: check the path")
    state = state_folder(mqtt.state)
    had_history = _is_in_history(device, state)  # a running service will be first to erase it
    removed = _revoke(device, Keyring(state), mosquitto, mqtt.prefix)  # so nothing new comes in
    broker_error = None
    try:
        removed += _clear_retained(device, mqtt)
    except StreamerError as error:
        broker_error = error
        if removed:  # a running service sees the withdrawal in the state folder
            time.sleep(SETTLE_S)
    removed += _remove_learner(device, state)
    removed += _remove_recordings(device, state, record)
    try:
        if _erase_history(device, state) or had_history:
            removed.append("its history")
    except StreamerError as error:
        _report(removed, None, mqtt)
        raise StreamerError(f"its history remains, so run this again: {error}") from None
    _report(removed, broker_error, mqtt)
    if not removed:
        raise StreamerError(
            f"found no trace of {device!r}, so nothing was removed: "
            "check its id, --state and --record"
        )


def reset_learner(device: str, mqtt: BrokerSettings) -> None:
    """Remove only what has been learnt from the device's labels."""
    checked_device(device)
    broker_error = None
    try:
        with Connection(find_broker(mqtt)) as connection:
            _tell_service(connection, Topics(mqtt.prefix), device, RESET)
    except StreamerError as error:
        broker_error = error
    removed = _remove_learner(device, state_folder(mqtt.state))
    _report(removed, broker_error, mqtt)
    if not removed:
        print("It has no stored learner." if broker_error else "Reset its learner, if it had one.")


def _revoke(device: str, keyring: Keyring, mosquitto: Path | None, prefix: str) -> list[str]:
    is_paired = keyring.exists and device in keyring.secrets.devices
    if keyring.exists or mosquitto:
        keyring.revoke([device], logins_writer(mosquitto, prefix), Withdrawal.FORGOTTEN)
    return ["its secret"] if is_paired else []


def _clear_retained(device: str, mqtt: BrokerSettings) -> list[str]:
    topics = Topics(mqtt.prefix)
    retained = [topics.of(device, kind) for kind in ("status", STATE, "accel", "label")]
    retained.append(discovery_topic(topics, device))
    with Connection(find_broker(mqtt), [topics.of(device, "status")]) as connection:
        WithdrawalRelay(Withdrawals(state_folder(mqtt.state)), topics).publish(connection)
        _tell_service(connection, topics, device, FORGET)
        # For the dashboards, whether or not a worker is there to pass the order on.
        for payload in encode_changes([Erased(device)]):
            connection.publish_surely(topics.of_worker("forget", KIND), payload)
        for topic in retained:
            connection.publish_surely(topic, b"", retain=True)
        had_status = any(message.payload for message in connection.receive(0))
    return ["its retained messages"] if had_status else []


def _tell_service(connection: Connection, topics: Topics, device: str, order: bytes) -> None:
    connection.publish_surely(topics.of(device, "control"), order)
    connection.flush()
    time.sleep(SETTLE_S)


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


def _remove_recordings(device: str, state: Path, record: Path | None) -> list[str]:
    folders = [Path(folder) for folder in Places.load(state).recordings]
    if record:
        folders.append(record)
    removed = []
    for folder in folders:
        own = device_folder(folder, device)
        if own.is_dir():
            shutil.rmtree(own)
            removed.append(str(own))
    return removed


def _report(removed: list[str], broker_error: StreamerError | None, mqtt: BrokerSettings) -> None:
    if removed:
        print(f"Removed {', '.join(removed)}.")
    if broker_error and mqtt.broker:
        left = "its retained messages and any dashboard's history"
        raise StreamerError(f"{left} remain, so run this again: {broker_error}")
    if broker_error:
        log.info(
            "No broker runs on the usual port. "
            "If one elsewhere has served the device, run this with --broker."
        )
