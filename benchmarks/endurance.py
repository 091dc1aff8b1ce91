"""Long and heavy runs. Each asserts what must hold, and reports what it saw."""

import time

import numpy as np
import psutil

from benchmarks.live import serving, settled_cpu
from benchmarks.load import Load, Replies, connect, payloads
from streamer.formats.files import write_recording
from streamer.live.simulation import simulate
from tests.processes import ROOMY, Listener, Mosquitto, eventually, service
from tests.processes import streamer as command


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6


def total(metrics, name):
    return sum(value for key, value in metrics.items() if key.startswith(f"streamer_{name}"))


def capacity(xyz, folder, devices=10_000, seconds=300):
    with serving(folder, "streamer") as (broker, process):
        load, idle, cpu, lags = (
            Load(broker.port, devices, payloads("frames", xyz)),
            megabytes(process),
            settled_cpu(process),
            [],
        )
        for _ in range(seconds // 10):
            load.run(10)
            lags.append(process.metrics()["streamer_lag_seconds"])
        share, each = (settled_cpu(process) - cpu) / seconds, 1e3 * (megabytes(process) - idle) / devices
        lost = devices * (seconds - 4) - process.metrics()["streamer_predictions_total"]
    seen = (
        f"{share:.0%} of a core, {lost:.0f} predictions lost, {each:.0f} kB a device, lag {lags[-1]:.2f} s at the end"
    )
    yield f"{devices:,} devices for {seconds} s", seen, "", ""


def heavy_model(folder):
    for mode in "walk", "bus", "train":
        write_recording(folder / f"{mode}.csv", simulate([(mode, 60)]))
    (folder / "manifest.csv").write_text("file\nwalk.csv\nbus.csv\ntrain.csv\n")
    command("train", folder, "--set", "ALL", "--classifier", "forest", "-o", folder / "heavy.onnx")
    return folder / "heavy.onnx"


def overload(xyz, folder, seconds=40):
    """With all 376 features a message costs much more to serve than to send, so two cores can overload one."""
    source = payloads("frames", xyz)
    with Mosquitto(folder) as broker, service("--broker", broker.url, "--model", heavy_model(folder)) as process:
        trial = Load(broker.port, 1000, source, name=lambda device, _: f"trial{device}")
        trial.run(3, speed=2)
        cpu = settled_cpu(process)
        trial.run(3, speed=2)
        devices = round(trial.sent / (settled_cpu(process) - cpu))
        load, replies, memory, lags = Load(broker.port, devices, source), Replies(broker.port), [], []
        for _ in range(seconds // 5):
            load.run(5)
            memory.append(megabytes(process))
            lags.append((metrics := process.metrics())["streamer_lag_seconds"])
        since = time.perf_counter() - 10
        recent = np.array([np.sum(np.array(times) > since) for times in list(replies.times.values())])
    whole, partly = (recent >= 9).sum(), ((recent > 0) & (recent < 9)).sum()
    seen = (
        f"in the last 10 s {whole:,} served whole, {partly:,} in part, {metrics['streamer_devices_shed']:,.0f} shed; "
    )
    seen += f"lag at most {max(lags):.1f} s; {memory[len(memory) // 2]:.0f} MB midway, {memory[-1]:.0f} MB at the end"
    yield f"Twice the load of one core: {devices:,} devices for {seconds} s", seen, "", ""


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
    seen += f"{memory[minutes // 2 - 1]:.0f} MB midway, {memory[-1]:.0f} MB at the end"
    yield f"Soak: {devices:,} devices for {minutes} minutes, with churn and broker restarts", seen, "", ""


def ids(xyz, folder, count=1_000_000):
    with serving(folder, "streamer") as (broker, process):
        load, memory = Load(broker.port, 4000, payloads("frames", xyz), name=lambda device, n: f"d{device}-{n}"), []
        while load.sent < count:
            load.run(25)
            memory.append(megabytes(process))
        eventually(lambda: time.sleep(2) or total(process.metrics(), "devices{") == 0, 200)
        with Listener(broker.url) as latecomer:
            time.sleep(2)
            retained = len(latecomer.messages)
    seen = (
        f"{memory[len(memory) // 2]:.0f} MB midway, {memory[-1]:.0f} MB at the end; {retained} retained messages left"
    )
    yield f"{load.sent:,} ids of one message each", seen, "", ""
