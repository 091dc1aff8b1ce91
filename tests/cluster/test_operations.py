"""Logins, refusals and changing the number of workers, on a cluster with a few devices."""

import json
from contextlib import contextmanager

import httpx
import pytest

from streamer.access.keyring import ADMIN
from streamer.replay.simulation import simulate
from tests.clients import phone, send, subscribe
from tests.cluster.nats import Cluster, wait_until_subscribed
from tests.processes import eventually
from tests.streams import frames

DEVICES = [f"d{number}" for number in range(12)]
FRAMES = frames(simulate([("walk", 20)]))


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, DEVICES) as cluster:
        cluster.start()
        yield cluster


@contextmanager
def logged_in(cluster, user, node=0):
    password = cluster.secrets.admin if user == ADMIN else cluster.secrets.devices[user]
    with phone(cluster.ports[node], user, password, ca=cluster.ca) as client:
        assert client.accepted
        yield client


def senders(client, kind):
    return {
        message.topic.split("/")[-2] for message in client.inbox if message.topic.endswith(kind)
    }


def test_a_device_is_kept_to_its_own_topics_and_its_labels_follow_its_samples(cluster):
    cluster.set_partitions(1)
    wait_until_subscribed(cluster.worker(0, 1))
    for user, password in ("d0", cluster.secrets.devices["d1"]), (None, None):
        with phone(cluster.ports[1], user, password, ca=cluster.ca) as stranger:
            assert not stranger.accepted
    with (
        logged_in(cluster, ADMIN) as admin,
        logged_in(cluster, "d0", 1) as own,
        logged_in(cluster, "d1", 2) as other,
    ):
        subscribe(admin, "streamer/+/+", "streamer/workers/+/+", "part/+/+/+")
        for topic in (
            "#",
            "streamer/+/mode",
            "streamer/d1/mode",
            "part/+/d1/accel",
            "streamer/workers/+/history",
            "streamer/d0/mode",
        ):
            own.subscribe(topic)
        for topic in (
            "d1/accel",
            "d1/label",
            "d1/mode",
            "d0/mode",
            "d0/control",
            "workers/worker-0/state",
            "workers/worker-0/history",
        ):
            send(own, f"streamer/{topic}", [b"forged"])
        send(own, "part/0/d1/accel", [b"forged"], retain=True)
        send(other, "streamer/d1/accel", FRAMES[:5])
        eventually(lambda: senders(admin, "mode"), 20)
        send(own, "streamer/d0/accel", FRAMES[:5])
        eventually(lambda: own.inbox, 20)
        assert [message.topic for message in own.inbox] == ["streamer/d0/mode"]
        assert b"forged" not in [message.payload for message in admin.inbox]

        cluster.set_partitions(3)
        admin.inbox.clear()
        for device in DEVICES:
            send(admin, f"streamer/{device}/accel", FRAMES[5:6])
            send(admin, f"streamer/{device}/label", [b'{"mode": "walk"}'])
        eventually(lambda: senders(admin, "label") == senders(admin, "accel") == set(DEVICES), 20)
        places = {
            tuple(message.topic.split("/")[1:3])
            for message in admin.inbox
            if message.topic.startswith("part")
        }
        assert len(places) == len(DEVICES)
        assert {partition for partition, _ in places} == {"0", "1", "2"}


def test_a_refused_subscription_is_reported_and_tried_again(cluster):
    allowed = cluster.logins.read_text()
    cluster.logins.write_text(allowed.replace('"part.>"', '"part.*.*.label"'))
    cluster.set_partitions(1)
    worker = cluster.worker(0, 1)
    worker.wait_for("refused the subscription to part/0/+/accel")
    cluster.logins.write_text(allowed)
    cluster.reload()
    worker.wait_for("now granted the subscription to part/0/+/accel")
    with logged_in(cluster, "d0") as device:
        device.subscribe("streamer/d0/mode")
        send(device, "streamer/d0/accel", FRAMES[:5])
        assert json.loads(eventually(lambda: device.inbox, 20)[0].payload)["t"] == 5


def test_a_worker_is_added_and_retired_behind_one_dashboard(cluster):
    def arrived():
        return sum(len(set(cluster.arrivals(number))) for number in (0, 1))

    def play(first, last):
        for device in DEVICES:
            send(admin, f"streamer/{device}/accel", FRAMES[first:last])
        eventually(lambda: arrived() == last * len(DEVICES), 20)

    def on_the_dashboard():
        devices = httpx.get(f"{dashboard.web}/api/devices").json()
        return {each["device"] for each in devices if each["mode"] == "walk"}

    cluster.set_partitions(1)
    # A worker's partition has its own number, so the first needs no restart for the second.
    original = cluster.worker(0, 1)
    added = cluster.worker(1, 2)
    wait_until_subscribed(original, added)
    dashboard = cluster.dashboard()
    with logged_in(cluster, ADMIN) as admin:
        play(0, 2)
        assert not cluster.arrivals(1)
        cluster.set_partitions(2)
        play(2, 10)
        assert 0 < len({device for device, _ in cluster.arrivals(1)}) < len(DEVICES)
        eventually(lambda: on_the_dashboard() == set(DEVICES), 20)
        assert "still running" in cluster.script("retire.py", "worker-1").stderr
        cluster.set_partitions(1)
        added.stop()
        play(10, 12)
        # A worker has five subscriptions that last, and the dashboard two.
        assert cluster.store()["state"]["consumer_count"] == 12
        assert cluster.script("retire.py", "worker-1").returncode == 0
        eventually(lambda: cluster.store()["state"]["consumer_count"] == 7, 20)
        retiring = "retire.py", "--dashboard", cluster.folder / "state"
        assert "still running" in cluster.script(*retiring).stderr
        dashboard.stop()
        assert cluster.script(*retiring).returncode == 0
        eventually(lambda: cluster.store()["state"]["consumer_count"] == 5, 20)
