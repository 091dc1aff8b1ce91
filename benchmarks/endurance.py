"""Long and heavy runs. Each asserts what must hold, and reports what it saw."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.common import RATE, WARM_UP_S, Row
from benchmarks.live import serving, settled_cpu
from tests.load import Load, Replies, connect, payloads, slow_model
from tests.processes import Listener, Mosquitto, eventually, service

POLL_S = 2
WINDOWS_A_SECOND = 4  # of the model that is overloaded


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def total(metrics, name):
    return sum(value for key, value in metrics.items() if key.startswith(f"streamer_{name}"))


def midway_and_last(memory):
    midway = memory[(len(memory) - 1) // 2]
    return f"{midway:.0f} MB midway, {memory[-1]:.0f} MB at the end"


@contextmanager
def watching_lag(process):
    """From a thread, so that the load never pauses."""
    lags = []
    stop = threading.Event()

    def watch():
        while not stop.wait(POLL_S):
            lags.append(process.metrics()["streamer_lag_seconds"])

    thread = threading.Thread(target=watch)
    thread.start()
    yield lags
    stop.set()
    thread.join()


def capacity(xyz, folder, devices=10_000, seconds=300):
    with serving(folder) as (broker, process):
        load = Load(broker.port, devices, payloads("frames", xyz))
        idle_megabytes = megabytes(process)
        idle_cpu = settled_cpu(process)
        with watching_lag(process) as lags:
            load.run(seconds)
        share = (settled_cpu(process) - idle_cpu) / seconds
        kilobytes = 1e3 * (megabytes(process) - idle_megabytes) / devices
        lost = devices * (seconds - WARM_UP_S) - process.metrics()["streamer_predictions_total"]
    first, *_, last = (1e3 * np.median(fifth) for fifth in np.array_split(lags, 5))
    seen = (
        f"{share:.0%} of a core, {lost:.0f} predictions lost, {kilobytes:.0f} kB a device; "
        f"median lag {first:.0f} ms in the first fifth and {last:.0f} ms in the last, "
        f"at most {1e3 * max(lags):.0f} ms"
    )
    yield Row(f"{devices:,} devices for {seconds} s", seen)


def devices_a_core(folder, model, source):
    with serving(folder, "--model", model) as (broker, process):
        load = Load(broker.port, 3000, source)
        load.run(4, speed=2)
        cpu_before = settled_cpu(process)
        sent_before = load.sent
        load.run(0.1, speed=30)  # at once, so that every batch is full
        return round((load.sent - sent_before) / (settled_cpu(process) - cpu_before))


def overload(xyz, folder, seconds=60):
    """With 376 features and a short hop, serving costs far more than sending does."""
    source = payloads("frames", xyz)
    model = slow_model(folder, hop=1 / WINDOWS_A_SECOND)
    devices = 2 * devices_a_core(folder, model, source)
    memory = []
    with Mosquitto(folder) as broker, service("--broker", broker.url, "--model", model) as process:
        load = Load(broker.port, devices, source)
        replies = Replies(broker.port)
        with watching_lag(process) as lags:
            for _ in range(2):
                load.run(seconds // 2)
                memory.append(megabytes(process))
        settled_cpu(process)
        metrics = process.metrics()
    windows = (seconds - WARM_UP_S - 1) * WINDOWS_A_SECOND + 1
    fully_served = sum(len(times) == windows for times in replies.times.values())
    counted = total(metrics, "samples_received") / RATE + total(metrics, "messages_skipped")
    seen = (
        f"{fully_served:,} got every prediction, "
        f"and {metrics['streamer_devices_shed']:,.0f} were shed at the end; "
        f"{load.sent - counted:,.0f} messages uncounted; "
        f"lag at most {max(lags):.1f} s, and {lags[-1]:.2f} s at the end; "
        f"{midway_and_last(memory)}"
    )
    yield Row(f"Twice the load of one core: {devices:,} devices for {seconds} s", seen)


def churning_name(device, second):
    """One device in ten is replaced every two minutes."""
    if device % 10:
        return f"d{device}"
    return f"d{device}-{(second + device) // 120}"


def soak(xyz, folder, minutes=30, devices=2000):
    memory = []
    with serving(folder) as (broker, process):
        load = Load(broker.port, devices, payloads("frames", xyz), qos=1, name=churning_name)
        for minute in range(1, minutes + 1):
            load.run(60)
            memory.append(megabytes(process))
            if minute % 5 == 0 and minute < minutes:
                broker.stop()
                broker.start()
                load.connection = connect(broker.port)
        settled_cpu(process)
        metrics = process.metrics()
    received = total(metrics, "samples_received")
    used = total(metrics, "samples_used")
    dropped = total(metrics, "samples_dropped")
    pending = total(metrics, "samples_held")
    assert received == used + dropped + pending
    seen = (
        f"{received:,.0f} samples received = {used:,.0f} used + {dropped:,.0f} dropped "
        f"+ {pending:,.0f} pending; {midway_and_last(memory)}"
    )
    work = f"Soak: {devices:,} devices for {minutes} minutes, with churn and broker restarts"
    yield Row(work, seen)


def one_off_name(device, second):
    return f"d{device}-{second}"


def has_forgotten_all(process):
    time.sleep(POLL_S)
    return total(process.metrics(), "devices{") == 0


def ids(xyz, folder, count=1_000_000):
    memory = []
    with serving(folder) as (broker, process):
        load = Load(broker.port, 4000, payloads("frames", xyz), name=one_off_name)
        while load.sent < count:
            load.run(25)
            memory.append(megabytes(process))
        eventually(lambda: has_forgotten_all(process), 200)
        with Listener(broker.url) as latecomer:
            time.sleep(2)
            retained = len(latecomer.messages)
    seen = f"{midway_and_last(memory)}; {retained} retained messages left"
    yield Row(f"{load.sent:,} ids of one message each", seen)
