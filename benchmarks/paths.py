"""Every other way in."""

import http.client
import time
from urllib.parse import urlsplit

import pandas as pd

import streamer
from benchmarks.commands import wall, write_csv
from benchmarks.common import beside, best_of, lasting, shown
from benchmarks.live import against_the_echo, serving, settled_cpu
from streamer.formats.streams import native
from tests.formats.exports import WRITERS
from tests.load import payloads

READERS = "phyphox.zip", "phyphox semicolons.zip", "phyphox.xlsx", "sensor logger.zip", "sensor logger.json"
READERS += "physics toolbox.csv", "androsensor.csv", "day first.csv", "shl"


def run(xyz, folder):
    frames = payloads("frames", xyz)
    yield against_the_echo("500 devices", folder, 500, frames)
    yield against_the_echo("2,000 devices at QoS 1", folder, 2000, frames, qos=1)
    yield against_the_echo("2,000 devices at 400 Hz", folder, 2000, payloads("frames", xyz, rate=400))
    yield against_the_echo("1,000 devices, recorded", folder, 1000, frames, "--record", folder / "store")
    yield against_the_echo("500 devices, labelled", folder, 500, frames, labelled=True, seconds=3)
    yield against_the_echo(
        "200 devices, labelled and learning", folder, 200, frames, "--learn", labelled=True, seconds=3
    )
    yield from through_the_service(xyz, folder, frames[0])
    trip, plain = lasting(xyz, 600), write_csv(folder / "plain.csv", xyz, 600)
    pandas_s = best_of(lambda: pd.read_csv(plain))
    for name in READERS:
        path = WRITERS[name](trip, folder / name)
        spent = best_of(lambda path=path: streamer.read(path))
        yield beside(f"`read`, ten minutes: {name}", spent, "pandas on a plain CSV", pandas_s)


def through_the_service(xyz, folder, frame):
    with serving(folder, "streamer") as (broker, process):
        web = http.client.HTTPConnection(urlsplit(process.web).netloc)

        def ask(method, path, body=None):
            web.request(method, path, body)
            web.getresponse().read()

        def cpu_each(request):
            before = settled_cpu(process)
            for number in range(3000):
                request(number)
            return (settled_cpu(process) - before) / 3000

        ingest = cpu_each(lambda n: ask("POST", f"/ingest/d{n % 100}", frame(n % 100, n // 100)))
        yield beside("HTTP ingest, CPU a request", ingest, "`/healthz`", cpu_each(lambda _: ask("GET", "/healthz")))
        backlog, names = native.encode_frame(0, 100, lasting(xyz, 600).xyz), iter("abc")
        spent = best_of(lambda: ask("POST", f"/ingest/{next(names)}", backlog), clock=time.perf_counter)
        yield "A backlog of ten minutes in one message", shown(spent), "", ""
        for hours in 0.2, 2:
            path = write_csv(folder / "trip.csv", xyz, 3600 * hours)
            replay = wall("replay", path, "--broker", broker.url, "--speed", "max", times=2)
            yield beside(f"`replay --speed max`, {hours} hours", replay, "`classify`", wall("classify", path, times=2))
