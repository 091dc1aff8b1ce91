"""Messages of any shape, as streams and as files."""

import csv
import json
import os
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import streamer
from streamer.errors import StreamerError
from streamer.formats.hints import NO_HINTS, Hints
from streamer.formats.payloads import native
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.payloads.table import parse
from tests.formats import wire
from tests.formats.shapes import ROWS, SHAPES, START, WALK, axes, batches, each, encoded, of_sensor
from tests.service_bench import Bench

INPUTS = Path(os.environ.get("STREAMER_TEST_DATA", "missing")) / "inputs"
TIMES = np.array(ROWS)[:, 0] / 1000
JSON_SHAPES = [name for name, messages in SHAPES.items() if not isinstance(messages[0], str)]


def decoded(payloads, every, hints=NO_HINTS):
    decoder = DeviceDecoder(hints)
    results = []
    for number, payload in enumerate(payloads):
        results.append(decoder.feed(*parse(payload, hints.columns), number * every))
        if number % 5 == 0:
            results.append(decoder.flush(number * every))
    results.append(decoder.close())
    samples = [part for result in results for part in result.samples]
    return map(np.concatenate, zip(*samples, strict=True))


def assert_is_the_walk(t, xyz):
    np.testing.assert_allclose(t, TIMES, rtol=0, atol=1e-4)
    np.testing.assert_allclose(xyz, WALK.xyz, atol=1e-3)


def status_after(messages, every=0.02, hints=NO_HINTS):
    bench = Bench(hints=hints)
    bench.send("p", messages, every)
    return bench.current("p")


def saved(path, messages):
    path.write_bytes(b"\n".join(encoded(messages)))
    return path


@pytest.mark.parametrize("name", SHAPES)
def test_a_stream_of_each_shape_is_read(name):
    assert_is_the_walk(*decoded(encoded(SHAPES[name]), 8 / len(SHAPES[name])))


@pytest.mark.parametrize("name", JSON_SHAPES)
def test_a_file_of_each_shape_is_read(name, tmp_path):
    document = tmp_path / "walk.json"
    document.write_text(json.dumps({"log": SHAPES[name]}, indent=1))
    for path in document, saved(tmp_path / "walk.jsonl", SHAPES[name]):
        assert_is_the_walk(*streamer.read(path).samples)


def test_a_file_of_sensor_logger_s_pushes_is_read(tmp_path):
    pushes = wire.sensor_logger(WALK, ["gyroscope", "totalacceleration"]).messages
    assert_is_the_walk(*streamer.read(saved(tmp_path / "pushes.txt", pushes)).samples)


@pytest.mark.parametrize(
    "order",
    [np.r_[:6, 10:16, 6:10], np.r_[:10, 4:16], np.repeat(np.arange(16), 2), np.r_[15:-1:-1]],
)
def test_batches_with_one_stamp_keep_their_times_in_any_order(order):
    payloads = encoded(SHAPES["batch of objects"])
    t, xyz = decoded([payloads[number] for number in order], 0.01)
    rows = np.unique(np.column_stack([t.round(4), xyz]), axis=0)
    assert_is_the_walk(rows[:, 0], rows[:, 1:])


def test_batches_with_one_stamp_go_through_a_counter_s_wrap():
    def batch(ms, rows):
        return {"t": (1000 * (ms - 1000 * START) - 4_250_000) % 2**32, "acc": rows}

    t, _ = decoded(encoded(batches(batch)), 0.5)
    np.testing.assert_allclose(np.diff(t), 0.02, atol=1e-6)


def test_a_date_with_no_zone_is_not_utc(tmp_path):
    messages = [one | {"time": one["time"].removesuffix("+00:00")} for one in SHAPES["ISO"]]
    recording = streamer.read(saved(tmp_path / "local.jsonl", messages))
    assert recording.clock.text(recording.t[0]) == "2026-01-01 10:00:00"


REFUSED = {
    "gyroscope": each(of_sensor("gyroscope")),
    "magnetometer": each(lambda ms, xyz: {"t": ms, "unit": "uT", **axes(xyz)}),
    "gravity sensor": each(lambda ms, xyz: {"t": ms, "gravity": xyz}),
    "'device_id'": each(lambda ms, xyz: {"t": ms, "device_id": ms % 40, **axes(xyz)}),
    "'left' and 'right'": each(
        lambda ms, xyz: {side: [{"t": ms, **axes(xyz)}] for side in ("left", "right")}
    ),
    "--columns": each(lambda ms, xyz: {"t": ms, **axes(xyz, "pqr")}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause, tmp_path):
    status = status_after(REFUSED[cause][:40], every=0.1)
    assert status.state == "refused"
    assert cause in status.reason
    with pytest.raises(StreamerError, match=cause):
        streamer.read(saved(tmp_path / "log.jsonl", REFUSED[cause]))


def test_a_clock_that_stands_still_is_refused():
    status = status_after(each(lambda ms, xyz: {"t": 5, **axes(xyz)})[:80], every=0.1)
    assert "stands still" in status.reason


@pytest.mark.parametrize("origin", [5000, 1000 * START])
def test_a_frame_with_t0_in_milliseconds_is_told_so(origin):
    frames = [native.encode_frame(origin + 1000 * n, 50, WALK.xyz[:50]) for n in range(4)]
    status = status_after(frames, every=1)
    assert status.state == "refused"
    assert "t0 counts milliseconds" in status.reason


@pytest.mark.parametrize(
    ("columns", "messages"),
    [
        ("at,d.p,d.q,d.r", each(lambda ms, xyz: {"at": ms, "d": axes(xyz, "pqr")})),
        ("at,w[1],w[2],w[3]", each(lambda ms, xyz: {"at": ms, "w": [0, *xyz]})),
        ("1,3,4,5", each(lambda ms, xyz: ";".join(map(str, [ms, 7, *xyz, 0])))),
        (
            "at,s[].p,s[].q,s[].r",
            batches(lambda ms, rows: {"at": ms, "s": [axes(row, "pqr") for row in rows]}),
        ),
        ("at,p,q,r", SHAPES["ISO"]),
    ],
)
def test_columns_name_paths(columns, messages):
    hints = Hints.parse(columns=columns)
    assert_is_the_walk(*decoded(encoded(messages), 8 / len(messages), hints))


def test_the_status_names_the_paths_that_are_missing():
    hints = Hints.parse(columns="t,p,q,d.r")
    assert "it has no d.r: correct" in status_after(REFUSED["--columns"][:2], hints=hints).reason


def real_cases():
    if not INPUTS.is_dir():
        return []
    rows = csv.DictReader((INPUTS / "expected.csv").read_text().splitlines())
    return [row for row in rows if row["file"].startswith("stream-") or ".json" in row["file"]]


def assert_as_expected(t, xyz, case):
    assert len(t) == int(case["samples"])
    assert t[-1] - t[0] == pytest.approx(float(case["seconds"]), abs=0.02)
    assert np.diff(t) == pytest.approx(1 / float(case["rate_hz"]), rel=0.1)
    assert np.linalg.norm(xyz, axis=1).mean() == pytest.approx(float(case["mean_magnitude"]), 0.01)
    if case["start_utc"]:
        start = datetime.fromisoformat(case["start_utc"]).timestamp()
        assert t[0] == pytest.approx(start, abs=1e-3)


@pytest.mark.parametrize("case", real_cases(), ids=lambda case: case["file"])
def test_real_loggers_shapes(case):
    path = INPUTS / case["file"]
    columns = None
    if case["must"] == "open with options":
        with pytest.raises(StreamerError, match="--columns"):
            streamer.read(path)
        columns = "timestamp,double_values_0,double_values_1,double_values_2"
    if path.suffix != ".txt":
        assert_as_expected(*streamer.read(path, columns=columns).samples, case)
    if path.suffix == ".json":
        return
    hints = Hints.parse(columns=columns)
    payloads = path.read_bytes().splitlines()
    every = 0 if "backlog" in path.name else float(case["seconds"]) / len(payloads)
    assert_as_expected(*decoded(payloads, every, hints), case)
    bench = Bench(hints=hints)
    bench.send("p", payloads, every)
    bench.wait(3)
    status = bench.current("p")
    assert status.state == "live"
    assert status.samples == int(case["samples"])
    assert status.rate == pytest.approx(float(case["rate_hz"]), rel=0.02)
    assert not any(status.dropped.values())


def test_a_start_and_a_rate_may_lie_beside_nested_axes():
    batch = {"t0": 1_800_000_000, "rate": 50, "x": [0] * 9, "y": [0] * 9, "z": [9.8] * 9}
    t, _ = decoded([json.dumps({"imu": {"accel": batch}}).encode()], every=1)
    np.testing.assert_allclose(t - 1_800_000_000, np.arange(9) / 50, atol=1e-6)


@pytest.mark.parametrize("field", ["t0", "time"])
@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_a_start_with_a_rate_may_be_utc_in_any_unit(field, per_second):
    batch = {"rate": 50, "x": [0] * 9, "y": [0] * 9, "z": [9.8] * 9}
    t, _ = decoded(encoded([batch | {field: 1_800_000_000 * per_second}]), every=1)
    np.testing.assert_allclose(t - 1_800_000_000, np.arange(9) / 50, atol=1e-6)
