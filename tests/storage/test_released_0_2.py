"""What 0.2.0 wrote still opens, whole."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

import streamer
from streamer.learning.stored import FORMAT, Stored
from streamer.storage.state import learner_folder, read_stored
from streamer.storage.withdrawals import Withdrawal, Withdrawals
from tests.storage.recorded import runs_of

RELEASED = Path(__file__).parent / "released" / "0.2.0"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


def test_its_history_gives_the_same_diary(released):
    rows = streamer.diary(state=released / "state", tz="UTC", holes=True)
    for row, expected in zip(rows, EXPECTED["diary"], strict=True):
        assert {column: row[column] for column in expected} == expected


def test_its_recording_keeps_its_samples_and_labels(released):
    read = streamer.read(released / "recording" / "p01")
    assert hashlib.sha256(read.t.tobytes() + read.xyz.tobytes()).hexdigest() == EXPECTED["sha256"]
    assert list(map(list, runs_of(read.mode))) == EXPECTED["labels"]


def test_its_learner_keeps_its_dated_rows(released):
    file = learner_folder(released / "state", "p01") / f"{EXPECTED['digest']}.json"
    stored = read_stored(file, Stored, FORMAT)
    assert [seen for seen in stored.seen if seen] == list(EXPECTED["learnt"].values())
    dates = [stored.utc_of(mode) for mode in range(len(stored.rows))]
    assert [len(one) for one in dates if len(one)] == [56, 240]  # a mode keeps at most 240


def test_its_withdrawal_holds(released):
    withdrawn = Withdrawals(released / "state").current
    assert withdrawn.of("p02") is Withdrawal.FORGOTTEN
    assert withdrawn.of("p01") is None
