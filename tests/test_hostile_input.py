"""Damages sound input in many ways, which reaches far deeper than random bytes do."""

import gzip
import io
import json
import re
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import streamer
from streamer.formats.payloads import native
from streamer.model.model import SHIPPED_MODEL
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from tests.formats import exports, wire
from tests.service_bench import MODEL, Bench
from tests.streams import assert_same, frames, messages, push_all

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
randoms = st.randoms(use_true_random=True)

WALK, SHORT = simulate([("walk", 8)]), simulate([("walk", 1.5)], rate=40)
NUMBERS = [
    b"0",
    b"-1",
    b"1e308",
    b"-1.7e308",
    b"1e999",
    b"5e-324",
    b"1e-30",
    b"3e38",
    b"1e19",
    b"4294967295",
    b"9" * 400,
]
WORDS = [
    b'"%s"' % word
    for word in b"nan -inf 1e400 t0 rate unit time_unit end ns g values annotation \\ud800".split()
]
SHAPES = [
    b"null",
    b"true",
    b"[]",
    b"{}",
    b"[[]]",
    b"[1,2,3]",
    b"[1,[2]]",
    b'[{"x":1,"y":2,"z":3}]',
    b'""',
]
DEEP = [b"[" * n + b"]" * n for n in (40, 900, 20_000)] + [
    b'{"a":[' * n + b"1" + b"]}" * n for n in (400, 20_000)
]
TEXT = [
    b"",
    b"NaN",
    b"inf",
    b'"',
    b"\n",
    b"\0",
    b"\xff",
    "²٣".encode(),
    b"99:99:99",
    b"a b 00 1:00:00",
    b"x" * 70_000,
]
TOKEN = re.compile(rb'"[^"]{0,30}"|-?[\d.]+(?:e-?\d+)?|\w+|\[[^][]*\]')


def damaged(data, random):
    """Swaps words, numbers and lists for awkward ones, or cuts, repeats or overwrites bytes."""
    for _ in range(random.choice([1, 1, 2, 5])):
        at, how = (
            random.randint(0, min(len(data), random.choice([40, 300, len(data)]))),
            random.random(),
        )
        new = random.choice(random.choice([NUMBERS, NUMBERS, WORDS, SHAPES, DEEP, TEXT]))
        if how < 0.55:
            data = data[:at] + TOKEN.sub(lambda _, new=new: new, data[at:], count=1)
        elif how < 0.7 and len(new) < 30 and (token := TOKEN.search(data, at)):
            data = data.replace(token[0], new, 500)
        elif how < 0.78:
            data = data[:at] + random.choice(
                [b"", data[at + random.randint(1, 50) :], data[at // 2 :]]
            )
        elif how < 0.85:
            data = re.sub(
                rb"\d+\.\d+",
                rb"\g<0>" + random.choice([b"e300", b"e-310", b"e37", b"e-9"]),
                data,
                count=at,
            )
        else:
            new = random.choice(
                [random.randbytes(1), b"\xff\xff\xff\x7f", b"\0\0\x80\xff", b"\xff\xff\xef\x7f"]
            )
            data = data[:at] + new + data[at + len(new) :]
    return data


@pytest.fixture(scope="module")
def streams():
    return sound_streams()


def sound_streams():
    found = [
        (frames(WALK), 1),
        ([*map(native.encode_json, messages(WALK)), native.END_OF_TRACK], 1),
    ]
    even = [
        {"t0": t[0], "rate": 100, **dict(zip("xyz", xyz.T.tolist(), strict=True))}
        for t, xyz in messages(WALK)
    ]
    for documents, every in (even, 1), *(encode(WALK) for encode in wire.FORMATS.values()):
        found.append(([json.dumps(document).encode() for document in documents], every))
    return found


def check_stream(streams, random):
    bench, good, share = Bench(), frames(WALK), random.choice([0.02, 0.3, 1])
    for frame in good:
        if frame is good[0] or random.random() < 0.2:
            (payloads, every), at = random.choice(streams), 0
            name = random.choice(["phone", "phone", None])
        for payload in payloads[at : (at := at + min(round(1 / every), 20))]:
            bench.send(
                name, [damaged(payload, random) if random.random() < share else payload], every
            )
        bench.service.offer_label("phone", damaged(b'{"mode": "bus", "t": 2.0}', random), bench.now)
        bench.send("good", [frame], random.choice([0, 0, 1, 4]))
    for _ in range(2):
        stats = bench.stats
        dropped = sum(stats.samples_dropped.values())
        assert stats.samples_received == stats.samples_used + dropped + stats.samples_pending
        bench.service.close(bench.now)
    assert_same([p for p in bench.said if p.device == "good"], push_all([WALK.samples]))
    assert np.isfinite([(p.t, p.utc, *p.probabilities.values()) for p in bench.said]).all()


@settings(max_examples=120)
@given(random=randoms)
def test_no_message_stops_the_service_or_touches_another_device(streams, random):
    check_stream(streams, random)


def test_samples_that_wait_in_vain_for_their_units_are_counted():
    bench, still = Bench(), {"x": [0], "y": [0], "z": [1]}
    bench.send("p", [still, still | {"t": [0]}] * 5)
    bench.service.close(bench.now)
    assert bench.current("p").samples == sum(bench.current("p").dropped.values()) == 10


def test_a_list_whose_fields_keep_changing_is_refused_early():
    payload = json.dumps(
        [{"x": 0, "y": 0, "z": 9.8, f"field{number}": 0} for number in range(1000)]
    ).encode()
    assert "the same fields" in Bench().service.offer("p", payload, 0).text


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return sound_files(tmp_path_factory.mktemp("sound"))


def sound_files(folder):
    found = [write(SHORT, folder / name) for name, write in exports.WRITERS.items()]
    for name in "plain.csv", "plain.parquet", "plain.csv.gz":
        write_recording(path := folder / name, SHORT)
        found.append(path)
    path.write_bytes(gzip.compress(path.read_bytes()))
    with Recorder(folder / "recorded", MODEL.description.modes) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk", 0)
        bench.send("p", frames(WALK)[:2])
    return [*found, folder / "recorded"]


def damaged_file(name, data, random):
    """Mostly the content, since damage to its wrapping seldom gets past a checksum."""
    out = io.BytesIO()
    if random.random() < 0.3 or not name.endswith((".gz", ".zip", ".xlsx", ".parquet")):
        return damaged(data, random)
    if name.endswith(".gz"):
        return gzip.compress(damaged(gzip.decompress(data), random))
    if name.endswith(".parquet"):
        table = pl.read_parquet(data)
        kinds = (
            pl.Int8,
            pl.Boolean,
            pl.String,
            pl.Date,
            pl.Time,
            pl.Datetime,
            pl.Duration,
            pl.Decimal(9, 2),
        )
        column = pl.col(name := random.choice(table.columns))
        odd = [
            column.cast(random.choice(kinds), strict=False),
            pl.struct(column),
            pl.concat_list(column),
        ]
        odd += [pl.lit(value) for value in (None, np.inf, 1e308, b"\xff")]
        with suppress(pl.exceptions.PolarsError):
            table = table.with_columns(random.choice(odd).alias(name))
        table.write_parquet(out)
        return out.getvalue()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out, "w") as new:
        victim = random.choice(old.namelist())
        for member in old.namelist():
            new.writestr(
                member, damaged(old.read(member), random) if member == victim else old.read(member)
            )
    return out.getvalue()


def check_file(files, random):
    # A workbook takes a process of its own, which is slow.
    (path,) = random.choices(files, [0.2 if ".xls" in file.name else 1 for file in files])
    folder = path.parent if path.name.endswith("_Motion.txt") else path
    victim = (
        random.choice(sorted(filter(Path.is_file, folder.rglob("*")))) if folder.is_dir() else path
    )
    options = random.choice(
        [{}] * 9 + [{"rate": 50}, {"columns": "1,2,3,4"}, {"unit": "g", "time_unit": "us"}]
    )
    victim.write_bytes(damaged_file(victim.name, sound := victim.read_bytes(), random))
    try:
        read = streamer.read(path, **options)
    except streamer.StreamerError as error:
        assert "\n" not in str(error) and len(str(error)) < 600
    else:
        assert len(read.t) and read.xyz.shape == (len(read.t), 3)
        assert not read.clock or all(map(read.clock.text, read.t[[0, -1]].tolist()))
    finally:
        victim.write_bytes(sound)


@settings(max_examples=200)
@given(random=randoms)
def test_a_file_is_read_or_refused_in_one_line(files, random):
    check_file(files, random)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_a_small_workbook_that_unpacks_hugely_is_refused(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "corners.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "t")
        sheet.write("XFD1048576", 1)
    with pytest.raises(streamer.StreamerError, match="too large once unpacked"):
        streamer.read(path)


def damaged_model(random):
    graph = onnx.load(SHIPPED_MODEL)
    entry, how = graph.metadata_props[0], random.random()
    if how < 0.5:
        parts = {key: json.dumps(value).encode() for key, value in json.loads(entry.value).items()}
        parts[key] = damaged(parts[key := random.choice(list(parts))], random)
        entry.value = (
            "{"
            + ",".join(f'"{key}":{text.decode(errors="replace")}' for key, text in parts.items())
            + "}"
        )
    elif how < 0.8:
        tensor = random.choice(graph.graph.initializer)
        weights = onnx.numpy_helper.to_array(tensor).copy()
        with np.errstate(all="ignore"):
            odd = np.array(random.choice([np.nan, np.inf, -3e38, 3e38, 1e30, 0, -1])).astype(
                weights.dtype
            )
        weights.flat[random.randrange(weights.size) :: random.choice([1, 7, weights.size])] = odd
        tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    return graph.SerializeToString() if how < 0.8 else damaged(graph.SerializeToString(), random)


def check_model(path, random):
    path.write_bytes(damaged_model(random))
    try:
        classifier = streamer.Classifier(path, learn=random.random() < 0.3, max_devices=2)
        classifier.label("p", classifier.modes[0], 0)
    except streamer.StreamerError as error:
        assert "\n" not in str(error) and len(str(error)) < 600
        return
    xyz = np.concatenate([WALK.xyz, WALK.xyz, 0 * WALK.xyz + [0, 0, 9.8], WALK.xyz * 3])
    for prediction in classifier.push("p", np.arange(len(xyz)) / 100, xyz):
        assert np.isfinite([prediction.confidence, *prediction.probabilities.values()]).all()
    assert np.isfinite([leg.confidence for leg in classifier.finish("p")]).all()


@settings(max_examples=80)
@given(random=randoms)
def test_a_model_is_refused_in_one_line_or_gives_probabilities(tmp_path, random):
    check_model(tmp_path / "model.onnx", random)
