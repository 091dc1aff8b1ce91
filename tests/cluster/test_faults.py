"""Three nodes, three workers and 300 devices at QoS 1.

The tests are the stages of one run; -s prints its figures.
"""

import json
import signal
import time
from collections import Counter
from types import SimpleNamespace

import pytest

import streamer
from streamer.access.keyring import ADMIN
from streamer.replay.simulation import simulate
from streamer.storage.history.reader import History
from tests.clients import phone, send
from tests.cluster.crowd import Audience, Crowd
from tests.cluster.nats import Cluster, cpu_seconds, wait_until_subscribed
from tests.histories import assert_no_overlap
from tests.processes import eventually
from tests.streams import assert_same, frames, messages, push_all

DEVICES = [f"d{number}" for number in range(300)]
MODES = "still", "walk", "run", "bike", "car", "train"
RECOVERY_S = 30
FROZEN_S = 5
LONGEST_S = 300
WARM_UP = 4  # predictions
UNSAVED_S = 10  # of a device's time, which a kill may cost


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    trips = [simulate([(mode, LONGEST_S)], seed=seed) for seed, mode in enumerate(MODES)]
    encoded = [frames(trip) for trip in trips]
    kind = {name: n % len(trips) for n, name in enumerate(DEVICES)}
    with Cluster(tmp_path_factory.mktemp("cluster"), DEVICES) as cluster:
        cluster.start()
        workers = [cluster.worker(number, 3) for number in range(3)]
        wait_until_subscribed(*workers)
        with Audience(cluster, ADMIN, cluster.secrets.admin) as audience:
            with Crowd(cluster, {name: encoded[kind[name]] for name in DEVICES}) as crowd:
                eventually(lambda: all(each.is_connected() for each in crowd.phones))
                yield SimpleNamespace(
                    cluster=cluster,
                    workers=workers,
                    crowd=crowd,
                    heard=audience.heard,
                    trips=trips,
                    kind=kind,
                )


def wait_until_served(site, node, since):
    """Until every device has a prediction from samples that were measured after this call."""
    heard = site.heard[node]
    second = site.crowd.second + 2
    eventually(lambda: all(heard[name] and heard[name][-1]["t"] >= second for name in DEVICES), 60)
    seconds = time.monotonic() - since
    print(f"\nAll were served again {seconds:.1f} s after the kill.")
    assert seconds < RECOVERY_S


def all_arrivals(cluster):
    return {arrival for number in range(3) for arrival in cluster.arrivals(number)}


def assert_nothing_lost_or_repeated(site, node):
    acknowledged = site.crowd.finish()
    heard = site.heard[node]
    eventually(lambda: acknowledged <= all_arrivals(site.cluster), 40)
    # With the store empty, no redelivery is still to come.
    eventually(lambda: not site.cluster.store(node)["state"]["messages"], 40)
    arrivals = [site.cluster.arrivals(number) for number in range(3)]
    assert sum(len({device for device, _ in each}) for each in arrivals) == len(DEVICES)
    for name in DEVICES:
        times = [round(prediction["t"], 2) for prediction in heard[name]]
        assert times == sorted(set(times)), name
    metrics = [worker.metrics() for worker in site.workers]
    assert [each["streamer_clock_restarts_total"] for each in metrics] == [0, 0, 0]
    late = sum(each['streamer_samples_dropped_total{reason="late"}'] for each in metrics) / 100
    repeats = sum(map(len, arrivals)) - len(acknowledged)
    print(f"So far {len(acknowledged)} messages, {repeats} repeated, {late:g} too late to use.")


def assert_history_is_complete(site):
    """The dashboard has each device's whole time, just as its worker has."""
    folder = site.cluster.folder
    history = History(folder / "state")
    own = [History(folder / f"worker-{number}") for number in range(3)]

    def is_complete(name):
        (expected,) = [each.timeline(name) for each in own if name in each]
        seconds = sum(leg.seconds for leg in expected.legs)
        return history.timeline(name) == expected and seconds >= site.crowd.second - UNSAVED_S

    waiting = set(DEVICES)

    def all_are_complete():
        waiting.difference_update(list(filter(is_complete, waiting)))
        time.sleep(0.5)
        return not waiting

    eventually(all_are_complete, 60)
    for name in DEVICES:
        timeline = history.timeline(name)
        assert_no_overlap(timeline.legs)
        assert_no_overlap(timeline.holes)
        assert timeline.legs[-1].end - timeline.legs[0].start <= site.crowd.second + 0.01, name


def test_each_device_has_one_worker_and_the_predictions_of_a_single_process(site):
    seconds = 75
    heard = site.heard[0]
    nodes = site.cluster.nodes.values()
    nodes_before = cpu_seconds(nodes)
    workers_before = cpu_seconds(site.workers)
    site.crowd.play(seconds, speed=5)  # idle processes would make each message look dear
    sent = site.crowd.finish(seconds)
    classifier = streamer.Classifier(max_devices=len(MODES))
    expected = [
        push_all(messages(trip)[:seconds], mode, classifier)
        for mode, trip in zip(MODES, site.trips, strict=True)
    ]
    eventually(
        lambda: all(len(heard[name]) >= len(expected[site.kind[name]]) for name in DEVICES), 30
    )
    nodes_ms = 1000 * (cpu_seconds(nodes) - nodes_before) / len(sent)
    worker_ms = 1000 * (cpu_seconds(site.workers) - workers_before) / len(sent)
    print(f"\nCPU a message: {nodes_ms:.2f} ms in the three nodes, {worker_ms:.2f} ms in a worker.")
    for name in DEVICES:
        assert_same(heard[name], expected[site.kind[name]])
    shares = [{device for device, _ in site.cluster.arrivals(number)} for number in range(3)]
    assert Counter(device for share in shares for device in share) == Counter(DEVICES)
    assert min(map(len, shares)) > 60
    assert site.cluster.store()["config"]["num_replicas"] == 3


def test_a_dashboard_that_starts_late_gets_the_whole_history(site):
    site.dashboard = site.cluster.dashboard()
    assert_history_is_complete(site)


def test_a_killed_worker_carries_on_once_restarted(site):
    site.crowd.play(90)
    time.sleep(2)
    # Frozen first, so that it is certain to die with messages that it has not acknowledged.
    site.workers[1].send_signal(signal.SIGSTOP)
    time.sleep(FROZEN_S)
    site.workers[1].kill()
    killed_at = time.monotonic()
    time.sleep(5)
    site.workers[1] = site.cluster.worker(1, 3)
    wait_until_served(site, 0, killed_at)
    assert_nothing_lost_or_repeated(site, 0)
    # NATS shuffles what was unacknowledged, which may cost those seconds.
    # The rest of the backlog is used.
    least = site.crowd.second - 3 * WARM_UP - (FROZEN_S + 2)
    eventually(lambda: min(len(site.heard[0][name]) for name in DEVICES) >= least, 10)


def test_the_dashboard_has_the_whole_history_after_that_and_after_its_own_kill(site):
    assert_history_is_complete(site)
    site.crowd.play(90)
    # Frozen first, for longer than the workers leave between two messages.
    site.dashboard.send_signal(signal.SIGSTOP)
    eventually(lambda: site.crowd.until - site.crowd.second < 80)
    site.dashboard.kill()
    # Nothing repeats a label, so these can only come from the broker's store.
    ended = time.time() - 3600
    label = json.dumps({"mode": "bus", "utc": ended - 60, "until_utc": ended})
    with phone(site.cluster.ports[0], ADMIN, site.cluster.secrets.admin, ca=site.cluster.ca) as own:
        for name in DEVICES[:30]:
            send(own, f"streamer/{name}/label", [label])
    site.crowd.finish(3)
    site.dashboard = site.cluster.dashboard()
    assert_history_is_complete(site)
    history = History(site.cluster.folder / "state")
    assert [name for name in DEVICES if history.timeline(name).labels] == DEVICES[:30]
    assert_nothing_lost_or_repeated(site, 0)


def test_the_node_that_leads_the_store_is_killed(site):
    site.crowd.play(90)
    time.sleep(2)
    leader = int(site.cluster.store()["cluster"]["leader"].removeprefix("nats-"))
    site.cluster.nodes[leader].kill()
    killed_at = time.monotonic()
    survivor = (leader + 1) % 3
    time.sleep(1)
    wait_until_served(site, survivor, killed_at)
    assert_nothing_lost_or_repeated(site, survivor)
    assert any("Lost the broker" in worker.log for worker in site.workers)
    assert_history_is_complete(site)
