"""A damaged file is read, or is refused in one line."""

import gzip
import io
import sys
import zipfile
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings

import streamer
from streamer.formats.hints import NO_HINTS
from streamer.inputs.paths import devices_in
from streamer.output.recording_file import write_recording
from streamer.replay.simulation import simulate
from streamer.sinks.recorder import Recorder
from tests.formats import exports
from tests.formats.logger_tables import SHAPES
from tests.hostile.damage import RANDOMS, assert_one_line, damaged
from tests.service_bench import MODEL, Bench
from tests.streams import frames

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHORT = simulate([("walk", 1.5)], rate=40)
OPTIONS = [{}] * 9 + [{"rate": 50}, {"columns": "1,2,3,4"}, {"unit": "g", "time_unit": "us"}]
OPTIONS += [{"only": "left"}, {"columns": "1,3,4,5"}, {"start": "2024-03-14T09:15:20"}]
COLUMN_TYPES = (
    pl.Int8,
    pl.Boolean,
    pl.String,
    pl.Date,
    pl.Time,
    pl.Datetime,
    pl.Duration,
    pl.Decimal(9, 2),
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A sound file or folder of every kind."""
    folder = tmp_path_factory.mktemp("sound")
    exported = [write(SHORT, folder / name) for name, write in exports.WRITERS.items()]
    exported += [exports.saved(folder / f"{name}.csv", text) for name, text in SHAPES.items()]
    csv = folder / "plain.csv"
    parquet = folder / "plain.parquet"
    gzipped = folder / "plain.csv.gz"
    write_recording(csv, SHORT)
    write_recording(parquet, SHORT)
    gzipped.write_bytes(gzip.compress(csv.read_bytes()))
    recorded = folder / "recorded"
    with Recorder(recorded, MODEL.description.modes) as recorder:
        bench = Bench(sinks=[recorder])
        bench.send_label("p", "walk", 0)
        bench.send("p", frames(simulate([("walk", 2)])))
    return [*exported, csv, parquet, gzipped, recorded]


def damaged_file(name, data, random):
    """Mostly the content, since damage to its wrapping seldom gets past a checksum."""
    if random.random() < 0.3:
        return damaged(data, random)
    if name.endswith(".gz"):
        return gzip.compress(damaged(gzip.decompress(data), random))
    if name.endswith(".parquet"):
        return with_an_odd_column(data, random)
    if name.endswith((".zip", ".xlsx")):
        return with_a_damaged_member(data, random)
    return damaged(data, random)


def with_an_odd_column(parquet, random):
    table = pl.read_parquet(parquet)
    name = random.choice(table.columns)
    column = pl.col(name)
    odd = [
        column.cast(random.choice(COLUMN_TYPES), strict=False),
        pl.struct(column),
        pl.concat_list(column),
        *map(pl.lit, (None, np.inf, 1e308, b"\xff")),
    ]
    with suppress(pl.exceptions.PolarsError):
        table = table.with_columns(random.choice(odd).alias(name))
    out = io.BytesIO()
    table.write_parquet(out)
    return out.getvalue()


def with_a_damaged_member(archive, random):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(out, "w") as new:
        victim = random.choice(old.namelist())
        for member in old.namelist():
            content = old.read(member)
            if member == victim:
                content = damaged(content, random)
            new.writestr(member, content)
    return out.getvalue()


def one_file_of(path, random):
    """One of the files that reading `path` opens."""
    if path.name.endswith("_Motion.txt"):  # its labels lie beside it
        path = path.parent
    if not path.is_dir():
        return path
    return random.choice(sorted(file for file in path.rglob("*") if file.is_file()))


def assert_is_sound(recording):
    assert len(recording.t) > 0
    assert recording.xyz.shape == (len(recording.t), 3)
    if recording.clock:
        assert recording.clock.text(recording.t.item(0))
        assert recording.clock.text(recording.t.item(-1))


@settings(max_examples=260)
@given(random=RANDOMS)
def test_a_file_is_read_or_refused_in_one_line(files, random):
    # A workbook takes a process of its own, which is slow.
    weights = [0.2 if ".xls" in file.name else 1 for file in files]
    (path,) = random.choices(files, weights)
    victim = one_file_of(path, random)
    sound = victim.read_bytes()
    victim.write_bytes(damaged_file(victim.name, sound, random))
    try:
        devices_in(path, NO_HINTS)
        recording = streamer.read(path, **random.choice(OPTIONS))
    except streamer.StreamerError as error:
        assert_one_line(error)
    else:
        assert_is_sound(recording)
    finally:
        victim.write_bytes(sound)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_a_small_workbook_that_unpacks_hugely_is_refused(tmp_path):
    path = tmp_path / "corners.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "t")
        sheet.write("XFD1048576", 1)
    with pytest.raises(streamer.StreamerError, match="too large once unpacked"):
        streamer.read(path)
