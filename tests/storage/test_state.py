"""The state folder under many writers, kills and a read-only disk."""

import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from streamer import StreamerError
from streamer.access.keyring import ADMIN, SERVICE, Keyring
from streamer.access.mosquitto import logins_writer
from streamer.storage import durable
from streamer.storage.state import Places, learner_folder, remove_learner_folder
from tests.processes import streamer as command

DEVICES = [f"p{number:02}" for number in range(16)]

PAIR_AND_RECORD = """
import sys
from pathlib import Path
from streamer.access.keyring import Keyring
from streamer.access.mosquitto import logins_writer
from streamer.storage.state import Places

state, logins, device = sys.argv[1:]
keyring = Keyring(Path(state))
print(keyring.secrets.admin)
keyring.pair([device], logins_writer(Path(logins), "streamer"))
with Places.changing(Path(state)) as places:
    places.recordings.append(device)
"""

# It kills itself just before the given call of a function of `os`.
KILLED_WHILE_REVOKING = """
import itertools, os, signal, sys
from pathlib import Path
from streamer.access.keyring import Keyring
from streamer.access.mosquitto import logins_writer

state, logins, function, fatal_call = sys.argv[1:]
real = getattr(os, function)
calls = itertools.count(1)

def deadly(*arguments):
    if next(calls) == int(fatal_call):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments)

setattr(os, function, deadly)
Keyring(Path(state)).revoke(["ann"], logins_writer(Path(logins), "streamer"))
"""


def python(script, *arguments):
    line = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=120)


def eight_at_a_time(function, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


def devices_in(logins):
    lines = (logins / "passwords").read_text().splitlines()
    return {line.partition(":")[0] for line in lines} - {ADMIN, SERVICE}


def names_in(folder):
    return {entry.name for entry in folder.iterdir()} - {durable.LOCK_FILE}


def test_sixteen_pair_commands_keep_every_secret_that_they_print(state):
    runs = eight_at_a_time(partial(command, "pair", "--admin"), DEVICES)
    kept = json.loads((state / "secrets.json").read_text())
    assert sorted(kept["devices"]) == DEVICES
    for device, run in zip(DEVICES, runs, strict=True):
        assert kept["devices"][device] in run.stdout
        assert kept["admin"] in run.stdout


def test_processes_agree_on_the_first_secrets_the_logins_and_the_places(state, tmp_path):
    logins = tmp_path / "logins"
    runs = eight_at_a_time(partial(python, PAIR_AND_RECORD, state, logins), DEVICES)
    assert [run.stderr for run in runs] == [""] * len(DEVICES)
    assert {run.stdout.strip() for run in runs} == {Keyring(state).secrets.admin}
    assert devices_in(logins) == set(DEVICES)
    assert sorted(Places.load(state).recordings) == DEVICES


def test_threads_that_share_a_keyring_lose_nothing(state):
    keyring = Keyring(state)
    eight_at_a_time(keyring.pair, [[device] for device in DEVICES])
    assert sorted(keyring.secrets.devices) == DEVICES


# The withdrawals, passwords, access rules and secrets take two fsyncs and one replace each.
@pytest.mark.parametrize(
    ("function", "call"),
    [("fsync", 1), ("fsync", 4), ("fsync", 7), ("replace", 4), ("fsync", 8)],
)
def test_a_kill_leaves_whole_files_no_lock_and_no_older_logins(state, tmp_path, function, call):
    logins = tmp_path / "logins"
    keyring = Keyring(state)
    keyring.pair(["ann", "bob"], logins_writer(logins, "streamer"))
    before = keyring.secrets
    killed = python(KILLED_WHILE_REVOKING, state, logins, function, call)
    assert killed.returncode == -signal.SIGKILL
    assert {"bob"} <= devices_in(logins) <= set(keyring.secrets.devices)
    keyring.revoke(["ann"])
    assert keyring.secrets.devices == {"bob": before.devices["bob"]}
    assert keyring.withdrawals.current.of("ann")
    assert names_in(state) == {"secrets.json", "withdrawn.json"}


def test_a_system_without_unnamed_files_writes_as_privately(state, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    Keyring(state).pair(["ann"])
    assert list(Keyring(state).secrets.devices) == ["ann"]
    assert names_in(state) == {"secrets.json"}
    assert (state / "secrets.json").stat().st_mode & 0o077 == 0


def test_a_read_only_folder_is_read_and_a_change_is_explained(state, monkeypatch):
    Keyring(state).pair(["ann"])
    real_open = os.open

    # Permissions would not stop root.
    def open_read_only(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return real_open(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", open_read_only)
    assert list(Keyring(state).secrets.devices) == ["ann"]
    assert Places.load(state) == Places()
    with pytest.raises(StreamerError, match=r"cannot write in .*Read-only.*--state"):
        Keyring(state).pair(["bob"])


def test_a_lock_that_is_never_released_is_explained(state, monkeypatch):
    monkeypatch.setattr(durable, "LOCK_WAIT_S", 0.1)
    with durable.locked(state), ThreadPoolExecutor(1) as pool:
        with pytest.raises(StreamerError, match="keeps it locked"):
            pool.submit(Keyring(state).pair, ["ann"]).result()


def test_a_learner_folder_is_removed_once(state):
    learner_folder(state, "ann").mkdir(parents=True)
    assert remove_learner_folder(state, "ann")
    assert not remove_learner_folder(state, "ann")
