"""A corpus's list of recordings."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from streamer.errors import StreamerError, about
from streamer.formats.files.delimited import Delimited, HeaderRule
from streamer.formats.hints import Hints
from streamer.storage.recordings.reader import recordings_in

MANIFEST = "manifest.csv"


class ManifestRow(NamedTuple):
    """One recording's cells in the manifest. A cell that is not given is empty."""

    file: str
    mode: str = ""
    subject: str = ""
    source: str = ""
    placement: str = ""
    unit: str = ""
    time_unit: str = ""
    rate: str = ""
    columns: str = ""
    day_first: str = ""
    only: str = ""

    @property
    def hints(self) -> Hints:
        day_first = None
        if self.day_first:
            day_first = self.day_first.lower() in ("yes", "true", "1")
        return Hints.parse(
            self.unit,
            self.time_unit,
            self.rate or None,
            self.columns or None,
            day_first,
            only=self.only or None,
        )


def read_manifest(folder: Path) -> list[ManifestRow]:
    """A folder from `run --record` needs no manifest: each device is a subject."""
    in_any_case = (one for one in folder.glob("*") if one.name.lower() == MANIFEST)
    path = max(in_any_case, default=folder / MANIFEST)
    if path.is_file():
        with about(path):
            rows = list(_read_rows(path))
            _check(rows)
        return rows
    recorded = recordings_in(folder)
    if not recorded:
        raise StreamerError(
            f"there is no {path}: a corpus is a folder with one, whose columns are file and mode"
        )
    return [ManifestRow(str(path.relative_to(folder)), subject=device) for device, path in recorded]


def _read_rows(path: Path) -> Iterator[ManifestRow]:
    with path.open("rb") as source:
        table = Delimited(source, HeaderRule(_is_header, "a column named file"))
        header = [name.lower() for name in table.header]
        fields = [field for field in ManifestRow._fields if field in header]
        columns = [header.index(field) for field in fields]
        for chunk in table.chunks(columns):
            for row in chunk.iter_rows(named=True):
                cells = {
                    field: (row[str(column)] or "").strip()
                    for field, column in zip(fields, columns, strict=True)
                }
                cells["file"] = cells["file"].replace("\\", "/")
                if cells["file"]:
                    yield ManifestRow(**cells)


def _check(rows: list[ManifestRow]) -> None:
    if not rows:
        raise StreamerError("it lists no recording")
    files = set()
    for row in rows:
        if row.file in files:
            raise StreamerError(
                f"it lists {row.file} twice, which would put it on both sides of a split"
            )
        files.add(row.file)
    _check_modes(rows)


def _check_modes(rows: list[ManifestRow]) -> None:
    """Two modes that differ only in punctuation or spaces are one, with a slip."""
    counts = Counter(row.mode.lower() for row in rows)
    spellings: dict[str, str] = {}
    for mode in sorted(counts, key=lambda one: (-counts[one], len(one))):
        usual = spellings.setdefault(re.sub(r"[\W_]", "", mode), mode)
        if usual and mode and usual != mode:
            file = next(row.file for row in rows if row.mode.lower() == mode)
            raise StreamerError(
                f"{file} has the mode {mode[:40]!r}, and others have {usual[:40]!r}: "
                "spell them the same"
            )


def _is_header(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells]
    known = set(names) & set(ManifestRow._fields)
    return "file" in known and (len(names) == 1 or len(known) > 1)
