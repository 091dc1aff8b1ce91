"""Every other way in."""

import http.client
import itertools
import time
from urllib.parse import urlsplit

from benchmarks.commands import wall, write_csv
from benchmarks.common import beside, best_of, lasting
from benchmarks.live import against_the_echo, serving, settled_cpu
from streamer import Classifier
from streamer.formats.payloads import native
from tests.load import payloads


def run(xyz, folder):
    frames, record = payloads("frames", xyz), ("--record", folder / "store")
    yield against_the_echo("500 devices", folder, 500, frames)
    yield against_the_echo("5,000 devices at QoS 1", folder, 5000, frames, qos=1)
    yield against_the_echo(
        "5,000 devices at 400 Hz", folder, 5000, payloads("frames", xyz, rate=400)
    )
    yield against_the_echo("3,000 devices, recorded", folder, 3000, frames, *record)
    yield against_the_echo("3,000 devices, labelled", folder, 3000, frames, labelled=True)
    yield against_the_echo(
        "500 devices, labelled and learning", folder, 500, frames, "--learn", labelled=True
    )
    with serving(folder, "streamer") as (broker, process):
        yield from over_http(xyz, process, frames[0])
        for hours in 0.2, 2:
            path = write_csv(folder / "trip.csv", xyz, 3600 * hours)
            replay = wall("replay", path, "--broker", broker.url, "--speed", "max", times=2)
            yield beside(
                f"`replay --speed max`, {hours} hours",
                replay,
                "`classify`",
                wall("classify", path, times=2),
            )


def over_http(xyz, process, frame, requests=10_000):
    def ask_at_once(connections, requests):
        for connection, request in zip(connections, requests, strict=True):
            connection.request(*request)
        for connection in connections:
            assert (response := connection.getresponse()).read() and response.status == 200

    def cpu_each(connections, request):
        before = settled_cpu(process)
        for first in range(0, requests, len(connections)):
            ask_at_once(connections, map(request, range(first, first + len(connections))))
        return (settled_cpu(process) - before) / requests

    for count in 1, 100:
        connections = [
            http.client.HTTPConnection(urlsplit(process.web).netloc) for _ in range(count)
        ]
        ingest = cpu_each(
            connections,
            lambda n, c=count: ("POST", f"/ingest/{c}-{n % 100}", frame(n % 100, n // 100)),
        )
        bare = cpu_each(connections, lambda _: ("GET", "/healthz"))
        yield beside(f"HTTP ingest, CPU a request, {count} at a time", ingest, "`/healthz`", bare)
    classifier, names = Classifier(), map(str, itertools.count())
    for minutes in 5, 10, 50:
        trip = lasting(xyz, 60 * minutes)
        body = native.encode_frame(0, 100, trip.xyz)
        upload = best_of(
            lambda body=body: ask_at_once(
                connections[:1], [("POST", f"/ingest/{next(names)}", body)]
            ),
            clock=time.perf_counter,
        )
        push = best_of(lambda trip=trip: classifier.push(next(names), *trip.samples))
        yield beside(
            f"A backlog of {minutes} minutes in one request", upload, "`Classifier.push`", push
        )
