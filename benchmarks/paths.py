"""Every other way in."""

import itertools
import time
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx

from benchmarks.common import (
    RATE,
    Row,
    beside,
    command_time,
    cpu_time,
    lasting,
    shown,
    wall_time,
    write_csv,
)
from benchmarks.live import against_the_echo, serving, settled_cpu
from streamer import Classifier
from streamer.formats.payloads import native
from tests.load import payloads

REQUESTS = 10_000
HTTP_DEVICES = 100
BROWSER_RATE = 60


def run(xyz, folder):
    frames = payloads("frames", xyz)
    fast_frames = payloads("frames", xyz, rate=400)
    record = ("--record", folder / "store")
    yield against_the_echo("500 devices", folder, 500, frames)
    yield against_the_echo("5,000 devices at QoS 1", folder, 5000, frames, qos=1)
    yield against_the_echo("5,000 devices at 400 Hz", folder, 5000, fast_frames)
    yield against_the_echo("5,000 devices, recorded", folder, 5000, frames, *record)
    yield against_the_echo("3,000 devices, labelled", folder, 3000, frames, labelled=True)
    work = "500 devices, labelled and learning"
    yield against_the_echo(work, folder, 500, frames, "--learn", labelled=True)
    with serving(folder) as (broker, process):
        yield from small_requests(process, frames[0])
        yield from browsers(xyz, process)
        yield from backlogs(xyz, process)
        yield from late_backlogs(xyz, process)
        yield from replays(xyz, folder, broker)


def connect(process):
    return HTTPConnection(urlsplit(process.web).netloc)


def ask_at_once(connections, requests):
    for connection, request in zip(connections, requests, strict=True):
        connection.request(*request)
    for connection in connections:
        response = connection.getresponse()
        assert response.read()
        assert response.status == 200


def cpu_a_request(process, connections, request):
    """`request` makes one from its number."""
    before = settled_cpu(process)
    for first in range(0, REQUESTS, len(connections)):
        numbers = range(first, first + len(connections))
        ask_at_once(connections, map(request, numbers))
    return (settled_cpu(process) - before) / REQUESTS


def health(_number):
    return "GET", "/healthz"


def small_requests(process, frame):
    def ingest(prefix, number):
        second, device = divmod(number, HTTP_DEVICES)
        return "POST", f"/ingest/{prefix}-{device}", frame(device, second)

    for count in (1, 100):
        connections = [connect(process) for _ in range(count)]
        ours = cpu_a_request(process, connections, partial(ingest, count))
        bare = cpu_a_request(process, connections, health)
        yield beside(f"HTTP ingest, CPU a request, {count} at a time", ours, "`/healthz`", bare)


def browsers(xyz, process):
    """Each second, a phone's page posts a compact frame and asks for its mode."""

    def in_turn(phones, start, number):
        turn, phone = divmod(number, phones)
        second, asks = divmod(turn, 2)
        device = f"browser-{phones}-{phone}"
        if asks:
            return "GET", f"/api/devices/{device}/mode"
        samples = xyz[second * BROWSER_RATE : (second + 1) * BROWSER_RATE]
        frame = native.encode_compact_frame(start + second, BROWSER_RATE, samples)
        return "POST", f"/ingest/{device}", frame

    for phones in (10, 100):
        connections = [connect(process) for _ in range(phones)]
        request = partial(in_turn, phones, time.time() - REQUESTS)
        ours = 2 * cpu_a_request(process, connections, request)
        bare = 2 * cpu_a_request(process, connections, health)
        work = f"A second of a phone's page, CPU, {phones} phones"
        yield beside(work, ours, "`/healthz` twice", bare)


def backlogs(xyz, process):
    connection = connect(process)
    classifier = Classifier()
    new_devices = map(str, itertools.count())

    def upload(body):
        ask_at_once([connection], [("POST", f"/ingest/{next(new_devices)}", body)])

    def push(trip):
        classifier.push(next(new_devices), *trip.samples)

    for minutes in (5, 10, 50):
        trip = lasting(xyz, 60 * minutes)
        ours = wall_time(upload, native.encode_frame(0, RATE, trip.xyz))
        work = f"A backlog of {minutes} minutes in one request"
        yield beside(work, ours, "`Classifier.push`", cpu_time(push, trip))


def late_backlogs(xyz, process):
    """From the post until the day's view has its legs."""
    connection = connect(process)
    for minutes in (5, 50):
        path = f"/ingest/late-{minutes}"
        legs = f"{process.web}/api/devices/late-{minutes}/legs.json"
        trip = lasting(xyz, 60 * minutes)
        start = time.time() - 60 * minutes - 10
        live = native.encode_compact_frame(start + 60 * minutes, RATE, trip.xyz[: 10 * RATE])
        ask_at_once([connection], [("POST", path, live)])
        began = time.perf_counter()
        ask_at_once(
            [connection], [("POST", path, native.encode_compact_frame(start, RATE, trip.xyz))]
        )
        while sum(leg["seconds"] for leg in httpx.get(legs).json()) < 59 * minutes:
            time.sleep(0.05)
        work = f"{minutes} late minutes, from the post to the diary"
        yield Row(work, shown(time.perf_counter() - began))


def replays(xyz, folder, broker):
    for hours in (0.2, 2):
        path = write_csv(folder / "trip.csv", xyz, 3600 * hours)
        replay = command_time("replay", path, "--broker", broker.url, "--speed", "max", times=2)
        classify = command_time("classify", path, times=2)
        yield beside(f"`replay --speed max`, {hours} hours", replay, "`classify`", classify)
