import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from streamer.formats.files import write_recording
from streamer.live.embedded import embedded_broker
from streamer.live.simulation import simulate
from tests.processes import Mosquitto

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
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


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("STREAMER_TEST_DATA")
    if not folder or not Path(folder, "corpus").is_dir():
        pytest.skip("needs real recordings: set STREAMER_TEST_DATA to a folder with corpus/ and exports/")
    return Path(folder)


@pytest.fixture(scope="session")
def corpus(real_data):
    return real_data / "corpus"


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


@pytest.fixture(params=["mosquitto", "embedded"])
def any_broker(request):
    if request.param == "mosquitto":
        yield request.getfixturevalue("mosquitto").url
    else:
        with embedded_broker(0) as address:
            yield str(address)
