"""Files that hold a table for each sensor: folders, zips, workbooks and Sensor Logger's JSON."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from operator import attrgetter
from pathlib import Path, PurePosixPath

import msgspec
import polars as pl

from streamer.errors import StreamerError
from streamer.formats.files.confined import confined
from streamer.formats.files.delimited import HeaderRule
from streamer.formats.files.tables import Table, Typed, file_table, sheet_table, text_table

Opener = Callable[[HeaderRule], AbstractContextManager[Table]]
Bundle = dict[str, Opener]  # by the table's name in lower case, without spaces or an ending

_TABLE = re.compile(r"(?!\._)(.+?)\.(csv|tsv|txt|parquet)(\.gz)?", re.IGNORECASE)


def _bundle(members: list[tuple[str, Opener]]) -> Bundle:
    bundle: Bundle = {}
    for name, opener in members:
        key = re.sub(r"\W", "", name.lower())
        if key in bundle:
            raise StreamerError(
                f"it holds more than one {name[:80]!r}: give one recording at a time"
            )
        bundle[key] = opener
    return bundle


def _folder(path: Path) -> Bundle:
    files = sorted([*path.iterdir(), *path.glob("meta/*")])
    return _bundle(
        [
            (found[1], partial(file_table, file))
            for file in files
            if (found := _TABLE.fullmatch(file.name))
        ]
    )


def _zip(archive: zipfile.ZipFile) -> Bundle:
    if any(info.flag_bits & 1 for info in archive.infolist()):
        raise StreamerError("it is encrypted: unpack it first")
    return _bundle(
        [
            (found[1], partial(text_table, partial(archive.open, info), info.file_size))
            for info in archive.infolist()
            if (found := _TABLE.fullmatch(PurePosixPath(info.filename).name))
        ]
    )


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


def _workbook(path: Path) -> Bundle:
    def open_sheet(name: str, rule: HeaderRule) -> AbstractContextManager[Table]:
        return nullcontext(sheet_table(sheets[name], rule))

    # One stray cell in a far corner, or one wrong byte, makes the library abort its process.
    sheets = confined(_sheets, path, "save it as CSV")
    return _bundle([(name, partial(open_sheet, name)) for name in sheets])


class _Exported(msgspec.Struct, gc=False):
    sensor: str
    time: float | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None


def _sensor_logger_json(path: Path) -> Bundle:
    try:
        rows = msgspec.json.decode(
            path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=list[_Exported], strict=False
        )
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(
            f"it is not a JSON export of Sensor Logger ({error}): export it as CSV"
        ) from None

    by_sensor: dict[str, list[_Exported]] = {}
    for row in rows:
        by_sensor.setdefault(row.sensor, []).append(row)

    @cache
    def frame(sensor: str) -> pl.LazyFrame:
        columns = {
            name: list(map(attrgetter(name), by_sensor[sensor])) for name in ("time", "x", "y", "z")
        }
        return pl.LazyFrame(columns, dict.fromkeys(columns, pl.Float64)).with_columns(
            seconds_elapsed=None
        )

    def open_sensor(sensor: str, rule: HeaderRule) -> AbstractContextManager[Table]:
        return nullcontext(Typed(frame(sensor), rule))

    return _bundle([(sensor, partial(open_sensor, sensor)) for sensor in by_sensor])


@contextmanager
def open_bundle(path: Path) -> Iterator[Bundle | None]:
    """None for a file that is one table."""
    if path.is_dir():
        yield _folder(path)
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield _zip(archive)
    else:
        read = {".xls": _workbook, ".xlsx": _workbook, ".json": _sensor_logger_json}.get(
            path.suffix.lower()
        )
        yield read(path) if read else None
