"""Withdrawals in the state folder, and their way to a worker and a dashboard with other folders."""

import httpx
import pytest

from streamer.access.keyring import Keyring
from streamer.errors import StreamerError
from streamer.mqtt.address import Address
from streamer.mqtt.connection import Connection
from streamer.mqtt.topics import Topics
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from streamer.storage.history.reader import History
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from streamer.timeline.labels import GivenLabel
from streamer.worker.withdrawal_relay import WithdrawalRelay
from tests.processes import Listener, Running, eventually, service
from tests.streams import frames

WALK = frames(simulate([("walk", 40)]))
REFUSED = 'streamer_messages_skipped_total{reason="withdrawn"}'


def test_only_an_id_that_was_paired_is_refused_and_only_until_it_is_paired_again(state):
    keyring = Keyring(state)
    keyring.pair(["ann", "bob"])
    old = keyring.secrets.devices["ann"]
    keyring.revoke(["ann", "bob"])
    keyring.revoke(["ann", "stranger"], how=Withdrawal.FORGOTTEN)
    withdrawn = Withdrawals(state).current
    assert list(map(withdrawn.of, ["ann", "bob", "stranger"])) == ["forgotten", "revoked", None]
    for text in "ann", "bob", old:
        assert text not in (state / "withdrawn.json").read_text()
    keyring.pair(["ann"])
    assert keyring.withdrawals.current.of("ann") is None
    assert keyring.withdrawals.current.has_secret(old)


def test_a_damaged_file_lets_nobody_back_in(state):
    keyring = Keyring(state)
    keyring.pair(["ann"])
    keyring.revoke(["ann"])
    assert keyring.withdrawals.current.of("ann")
    (state / "withdrawn.json").write_text("{")
    assert keyring.withdrawals.current.of("ann")
    with pytest.raises(StreamerError, match="is damaged"):
        Withdrawals(state).current.of("ann")


def test_an_old_relayed_list_does_not_undo_a_pairing(state, tmp_path):
    keyring = Keyring(state)
    keyring.pair(["ann"])
    keyring.revoke(["ann"])
    old = keyring.withdrawals.current.own
    keyring.pair(["ann"])
    elsewhere = Withdrawals(tmp_path / "elsewhere")
    elsewhere.adopt(old)
    assert elsewhere.current.of("ann")
    elsewhere.adopt(keyring.withdrawals.current.own)
    elsewhere.adopt(old)
    assert not elsewhere.current.of("ann")


def test_other_folders_follow_with_no_control_message(state, tmp_path, mosquitto):
    keyring = Keyring(state)
    keyring.pair(["ann", "bob", "dan"])
    store = tmp_path / "store"
    with Recorder(store, ["walk"]) as recorder:  # the worker's history has no trace of this one
        recorder.label("dan", GivenLabel(0, "walk"))
    folders = [tmp_path / "worker", tmp_path / "front"]
    broker = ("--broker", mosquitto.url)

    def publish():
        with Connection(Address.parse(mosquitto.url)) as connection:
            WithdrawalRelay(keyring.withdrawals, Topics()).publish(connection)

    def send(part):
        for frame in part:
            for device in "ann", "bob", "cat":
                phones.send(device, frame)

    def shown(running):
        return [one["device"] for one in httpx.get(f"{running.web}/api/devices?only=live").json()]

    def recorded():
        return sorted(one.name for one in store.iterdir() if one.is_dir())

    def stored():
        return [History(folder).devices() for folder in folders]

    with (
        Running("dashboard", *broker, "--state", folders[1]) as front,
        service(*broker, "--state", folders[0], "--record", store) as worker,
        Listener(mosquitto.url) as phones,
    ):
        front.wait_for("Dashboard")
        send(WALK[:10])
        eventually(lambda: stored() == [["ann", "bob", "cat"]] * 2, 30)
        eventually(lambda: recorded() == ["ann", "bob", "cat", "dan"], 10)
        keyring.revoke(["ann", "dan"], how=Withdrawal.FORGOTTEN)
        keyring.revoke(["bob"])
        publish()
        eventually(lambda: shown(worker) == shown(front) == ["cat"], 10)
        send(WALK[10:20])
        eventually(lambda: worker.metrics()[REFUSED] == 20, 10)
        eventually(lambda: stored() == [["bob", "cat"]] * 2, 10)
        eventually(lambda: recorded() == ["bob", "cat"], 10)
        assert shown(worker) == shown(front) == ["cat"]
        for running in worker, front:
            assert httpx.post(f"{running.web}/ingest/ann", content=WALK[20]).status_code == 410

        keyring.pair(["ann"])
        publish()
        eventually(lambda: not any(Withdrawals(one).current.of("ann") for one in folders), 10)
        send(WALK[20:30])
        eventually(lambda: shown(worker) == shown(front) == ["ann", "cat"], 10)
        phones.send("cat", b"forget", "control")  # it was never paired, so no list has it
        eventually(lambda: recorded() == ["ann", "bob"], 10)
        front.stop()
