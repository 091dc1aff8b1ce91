"""Fixtures and options that all the tests share."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from streamer.engine.table import on_grid
from streamer.formats.recording import Recording
from streamer.inputs.paths import read_recording
from streamer.mqtt.embedded import embedded_broker
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from tests.processes import ROOMY, Mosquitto

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that skips")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    """No test touches the user's own secrets, or takes the usual web ports."""
    monkeypatch.setenv("STREAMER_STATE", str(tmp_path / "state"))
    monkeypatch.setenv("STREAMER_WEB_PORT", "0")
    monkeypatch.setenv("STREAMER_HTTPS_PORT", "0")
    return tmp_path / "state"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("STREAMER_TEST_DATA")
    if not folder or not Path(folder, "corpus").is_dir():
        pytest.skip(
            "needs real recordings: set STREAMER_TEST_DATA to a folder with corpus/ and exports/"
        )
    return Path(folder)


@pytest.fixture(scope="session")
def corpus(real_data):
    return real_data / "corpus"


@pytest.fixture(scope="session")
def real_trip(corpus):
    """A real walk, ride and walk at 100 Hz."""

    def first_of(mode):
        path = min(corpus.glob(f"vu_g28/{mode}*"))
        return on_grid(read_recording(path).samples)

    walk = first_of("walk")
    ride = first_of("train")
    xyz = np.concatenate([walk[3000:6000], ride[6000:13000], walk[6000:9000]])
    return Recording(np.arange(len(xyz)) / 100, xyz)


@pytest.fixture(scope="session", params=["simulated", "real"])
def either_trip(request):
    return request.getfixturevalue("trip" if request.param == "simulated" else "real_trip")


@pytest.fixture(scope="session")
def trip():
    return simulate([("walk", 30), ("car", 70), ("walk", 30)], seed=1)


@pytest.fixture(scope="session")
def trip_file(trip, tmp_path_factory):
    path = tmp_path_factory.mktemp("trip") / "trip.csv"
    write_recording(path, trip)
    return path


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def roomy_mosquitto(tmp_path):
    with Mosquitto(tmp_path, ROOMY) as broker:
        yield broker


@pytest.fixture(params=["mosquitto", "embedded"])
def any_broker(request):
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").url
    else:
        with embedded_broker(0) as address:
            yield str(address)
