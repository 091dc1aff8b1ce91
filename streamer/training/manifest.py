"""A corpus's list of recordings."""

from pathlib import Path
from typing import NamedTuple

from streamer.errors import StreamerError, about
from streamer.formats.files.delimited import Delimited, HeaderRule
from streamer.formats.hints import Hints
from streamer.storage.recordings.reader import sessions_in

MANIFEST = "manifest.csv"


class Entry(NamedTuple):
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

    @property
    def hints(self) -> Hints:
        day_first = self.day_first.lower() in ("yes", "true", "1") if self.day_first else None
        return Hints.parse(
            self.unit, self.time_unit, self.rate or None, self.columns or None, day_first
        )


def read_manifest(folder: Path) -> list[Entry]:
    path = folder / MANIFEST
    if not path.is_file() and (sessions := sessions_in(folder)):
        return [Entry(str(first.relative_to(folder)), subject=device) for device, first in sessions]
    if not path.is_file():
        raise StreamerError(
            f"there is no {path}: a corpus is a folder with one, whose columns are file and mode"
        )
    with about(path), path.open("rb") as source:
        table = Delimited(source, HeaderRule(_is_header, "a column named file"))
        header = [name.lower() for name in table.header]
        columns = {field: header.index(field) for field in Entry._fields if field in header}
        entries = [
            Entry(**{field: (row[str(column)] or "").strip() for field, column in columns.items()})
            for rows in table.chunks(list(columns.values()))
            for row in rows.iter_rows(named=True)
        ]
        entries = [
            entry._replace(file=entry.file.replace("\\", "/")) for entry in entries if entry.file
        ]
        if not entries:
            raise StreamerError("it lists no recording")
        files = set()
        for entry in entries:
            if entry.file in files:
                raise StreamerError(
                    f"it lists {entry.file} twice, which would put it on both sides of a split"
                )
            files.add(entry.file)
    return entries


def _is_header(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells]
    return "file" in names and (
        len(names) == 1 or any(field in names for field in Entry._fields[1:])
    )
