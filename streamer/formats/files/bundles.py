"""Files that hold a table for each sensor: folders, zips, workbooks and Sensor Logger's JSON."""

import codecs
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath

import msgspec
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files.confined import confined
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.table_readers import (
    TableReader,
    file_table,
    frame_table,
    sheet_table,
    text_table,
)

Opener = Callable[[HeaderRule], AbstractContextManager[TableReader]]
Bundle = dict[str, Opener]  # by the table's name in lower case, without spaces or an ending

_TABLE_FILE = re.compile(r"(?!\._)(?P<name>.+?)\.(csv|tsv|txt|parquet)(\.gz)?", re.IGNORECASE)
_ENCRYPTED_FLAG = 1


@contextmanager
def open_bundle(path: Path) -> Iterator[Bundle | None]:
    """None for a file that is one table."""
    suffix = path.suffix.lower()
    if path.is_dir():
        yield _folder(path)
    elif suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield _zip(archive)
    elif suffix in (".xls", ".xlsx"):
        yield _workbook(path)
    elif suffix == ".json":
        yield _sensor_logger_json(path)
    else:
        yield None


def _add(bundle: Bundle, name: str, opener: Opener) -> None:
    key = re.sub(r"\W", "", name.lower())
    if key in bundle:
        raise StreamerError(f"it holds more than one {name[:80]!r}: give one recording at a time")
    bundle[key] = opener


def _folder(path: Path) -> Bundle:
    bundle: Bundle = {}
    for file in sorted([*path.iterdir(), *path.glob("meta/*")]):
        if found := _TABLE_FILE.fullmatch(file.name):
            _add(bundle, found["name"], partial(file_table, file))
    return bundle


def _zip(archive: zipfile.ZipFile) -> Bundle:
    members = archive.infolist()
    if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
        raise StreamerError("it is encrypted: unpack it first")
    bundle: Bundle = {}
    for member in members:
        if found := _TABLE_FILE.fullmatch(PurePosixPath(member.filename).name):
            open_bytes = partial(archive.open, member)
            _add(bundle, found["name"], partial(text_table, open_bytes, member.file_size))
    return bundle


def _workbook(path: Path) -> Bundle:
    # One stray cell in a far corner, or one wrong byte, makes the library abort its process.
    sheets = confined(_sheets, path, "save it as CSV")
    bundle: Bundle = {}
    for name, sheet in sheets.items():
        _add(bundle, name, partial(_open_sheet, sheet))
    return bundle


def _sheets(path: Path) -> dict[str, pl.DataFrame]:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
    except fastexcel.FastExcelError:
        raise StreamerError("it is not an Excel workbook: save it again, or as CSV") from None
    return {
        name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
        for name in book.sheet_names
    }


def _open_sheet(sheet: pl.DataFrame, rule: HeaderRule) -> AbstractContextManager[TableReader]:
    return nullcontext(sheet_table(sheet, rule))


class _ExportedRow(msgspec.Struct, gc=False):
    sensor: str
    time: float | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None


def _sensor_logger_json(path: Path) -> Bundle:
    by_sensor: dict[str, list[_ExportedRow]] = {}
    for sensor, rows in groupby(_exported_rows(path), attrgetter("sensor")):
        by_sensor.setdefault(sensor, []).extend(rows)

    @cache
    def frame_of(sensor: str) -> pl.LazyFrame:
        rows = by_sensor[sensor]
        columns = {name: list(map(attrgetter(name), rows)) for name in ("time", "x", "y", "z")}
        frame = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.Float64))
        # This column's name is how a table is known to be Sensor Logger's.
        return frame.with_columns(seconds_elapsed=None)

    def open_sensor(sensor: str, rule: HeaderRule) -> AbstractContextManager[TableReader]:
        return nullcontext(frame_table(frame_of(sensor), rule))

    bundle: Bundle = {}
    for sensor in by_sensor:
        _add(bundle, sensor, partial(open_sensor, sensor))
    return bundle


def _exported_rows(path: Path) -> list[_ExportedRow]:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(data, type=list[_ExportedRow], strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(
            f"it is not a JSON export of Sensor Logger ({error}): export it as CSV"
        ) from None
