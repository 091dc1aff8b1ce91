"""Long and heavy runs. Each asserts what must hold, and reports what it saw."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.live import serving, settled_cpu
from tests.load import Load, Replies, connect, payloads, slow_model
from tests.processes import ROOMY, Listener, Mosquitto, eventually, service


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def total(metrics, name):
    return sum(value for key, value in metrics.items() if key.startswith(f"streamer_{name}"))


def midway_and_last(memory):
    return f"{memory[(len(memory) - 1) // 2]:.0f} MB midway, {memory[-1]:.0f} MB at the end"


@contextmanager
def watching_lag(process):
    """From a thread, so that the load never pauses."""
    lags, stop = [], threading.Event()

    def watch():
        while not stop.wait(2):
            lags.append(process.metrics()["streamer_lag_seconds"])

    (thread := threading.Thread(target=watch)).start()
    yield lags
    stop.set()
    thread.join()


def capacity(xyz, folder, devices=10_000, seconds=300):
    with serving(folder, "streamer") as (broker, process):
        load, idle, cpu = (
            Load(broker.port, devices, payloads("frames", xyz)),
            megabytes(process),
            settled_cpu(process),
        )
        with watching_lag(process) as lags:
            load.run(seconds)
        share, each = (
            (settled_cpu(process) - cpu) / seconds,
            1e3 * (megabytes(process) - idle) / devices,
        )
        lost = devices * (seconds - 4) - process.metrics()["streamer_predictions_total"]
    first, *_, last = (1e3 * np.median(part) for part in np.array_split(lags, 5))
    seen = f"{share:.0%} of a core, {lost:.0f} predictions lost, {each:.0f} kB a device; "
    seen += f"median lag {first:.0f} ms in the first fifth and {last:.0f} ms in the last, at most {1e3 * max(lags):.0f} ms"
    yield f"{devices:,} devices for {seconds} s", seen, "", ""


def overload(xyz, folder, seconds=60):
    """With all 376 features a message costs much more to serve than to send, so two cores can overload one."""
    source, model = payloads("frames", xyz), slow_model(folder)
    with serving(folder, "streamer", "--model", model) as (broker, process):
        (trial := Load(broker.port, 3000, source)).run(4, speed=2)
        cpu = settled_cpu(process)
        trial.run(0.1, speed=30)  # at once, so that every batch is full
        devices = 2 * round(9000 / (settled_cpu(process) - cpu))
    with Mosquitto(folder) as broker, service("--broker", broker.url, "--model", model) as process:
        load, replies, memory = Load(broker.port, devices, source), Replies(broker.port), []
        with watching_lag(process) as lags:
            for _ in range(2):
                load.run(seconds // 2)
                memory.append(megabytes(process))
        settled_cpu(process)
        metrics = process.metrics()
    whole = sum(len(times) == seconds - 4 for times in replies.times.values())
    unseen = (
        load.sent - total(metrics, "samples_received") / 100 - total(metrics, "messages_skipped")
    )
    seen = f"{whole:,} got every prediction, and {metrics['streamer_devices_shed']:,.0f} were shed at the end; "
    seen += f"{unseen:,.0f} messages uncounted; lag at most {max(lags):.1f} s, and {lags[-1]:.2f} s at the end; "
    yield (
        f"Twice the load of one core: {devices:,} devices for {seconds} s",
        seen + midway_and_last(memory),
        "",
        "",
    )


def soak(xyz, folder, minutes=30, devices=2000):
    def name(device, second):  # one device in ten is replaced every two minutes
        return f"d{device}" if device % 10 else f"d{device}-{(second + device) // 120}"

    with Mosquitto(folder, ROOMY) as broker, service("--broker", broker.url) as process:
        load, memory = Load(broker.port, devices, payloads("frames", xyz), qos=1, name=name), []
        for minute in range(1, minutes + 1):
            load.run(60)
            memory.append(megabytes(process))
            if minute % 5 == 0 and minute < minutes:
                broker.stop()
                broker.start()
                load.connection = connect(broker.port)
        settled_cpu(process)
        metrics = process.metrics()
    received, used, dropped, held = (
        total(metrics, f"samples_{what}") for what in ("received", "used", "dropped", "held")
    )
    assert received == used + dropped + held
    seen = f"{received:,.0f} samples received = {used:,.0f} used + {dropped:,.0f} dropped + {held:,.0f} held; "
    seen += midway_and_last(memory)
    yield (
        f"Soak: {devices:,} devices for {minutes} minutes, with churn and broker restarts",
        seen,
        "",
        "",
    )


def ids(xyz, folder, count=1_000_000):
    with serving(folder, "streamer") as (broker, process):
        load, memory = (
            Load(
                broker.port, 4000, payloads("frames", xyz), name=lambda device, n: f"d{device}-{n}"
            ),
            [],
        )
        while load.sent < count:
            load.run(25)
            memory.append(megabytes(process))
        eventually(lambda: time.sleep(2) or total(process.metrics(), "devices{") == 0, 200)
        with Listener(broker.url) as latecomer:
            time.sleep(2)
            retained = len(latecomer.messages)
    seen = f"{midway_and_last(memory)}; {retained} retained messages left"
    yield f"{load.sent:,} ids of one message each", seen, "", ""
