"""The summary's tables, and the triggers that note which time a write has made outdated."""

import sqlite3

from streamer.formats.wallclock import DAY_S
from streamer.timeline.labels import LONGEST_OPEN_S

_ALL_TIME = "-9e999, 9e999"


def _outdate(device: str, span: str) -> str:
    return f"""
        INSERT INTO outdated SELECT id, {span} FROM devices WHERE id = {device}
        ON CONFLICT (device) DO UPDATE
        SET start = min(start, excluded.start), end = max(end, excluded.end)
    """


def _trigger(name: str, event: str, *steps: str) -> str:
    return f"CREATE TRIGGER IF NOT EXISTS {name} AFTER {event} BEGIN {';'.join(steps)}; END;"


def _of_span(row: str) -> str:
    return _outdate(f"{row}.device", f"{row}.start, {row}.end")


def _of_label(row: str) -> str:
    """Any label but a correction also ends the open one before it."""
    reach = f"{row}.start + {LONGEST_OPEN_S} * (NOT {row}.correction OR {row}.until IS NULL)"
    return _outdate(f"{row}.device", f"{row}.start, max({reach}, coalesce({row}.until, 0))")


def _leg(row: str, *fields: str) -> str:
    paths = ", ".join(f"'$.leg.{field}'" for field in fields)
    return f"json_extract(CAST({row}.checkpoint AS TEXT), {paths})"


def _of_open_leg(row: str) -> str:
    start = _leg(row, "start")
    return _outdate(f"{row}.id AND {start} IS NOT NULL", f"{start}, {_leg(row, 'end')}")


# A leg that has only grown outdates nothing, so most checkpoints cost only this comparison.
_IS_ANOTHER_LEG = f"{_leg('old', 'start', 'mode')} IS NOT {_leg('new', 'start', 'mode')}"
_TRIGGERS = [
    _trigger("span_added", "INSERT ON spans", _of_span("new")),
    _trigger("span_removed", "DELETE ON spans", _of_span("old")),
    _trigger("label_added", "INSERT ON labels", _of_label("new")),
    _trigger("label_removed", "DELETE ON labels", _of_label("old")),
    _trigger("label_changed", "UPDATE ON labels", _of_label("old"), _of_label("new")),
    _trigger("device_added", "INSERT ON devices", _of_open_leg("new")),
    _trigger(
        "open_leg_changed",
        f"UPDATE OF checkpoint ON devices WHEN {_IS_ANOTHER_LEG}",
        _of_open_leg("old"),
        _of_open_leg("new"),
    ),
]
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS summaries (
    day INTEGER NOT NULL,  -- since 1970, in UTC
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    modes TEXT NOT NULL,   -- JSON: the names that the pieces refer to
    pieces BLOB NOT NULL,
    PRIMARY KEY (day, device)
);
CREATE INDEX IF NOT EXISTS summaries_by_device ON summaries (device, day);
CREATE TABLE IF NOT EXISTS open_legs (  -- as they were when they were summarised
    device INTEGER PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    content TEXT NOT NULL  -- JSON
);
CREATE TABLE IF NOT EXISTS outdated (  -- the time that is yet to be summarised
    device INTEGER PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    start REAL NOT NULL,
    end REAL NOT NULL
);
{"".join(_TRIGGERS)}
REPLACE INTO outdated SELECT id, {_ALL_TIME} FROM devices;
COMMIT;
"""

ERASE = [
    "DELETE FROM summaries WHERE device = :id",
    "DELETE FROM open_legs WHERE device = :id",
    _outdate(":id", _ALL_TIME),
]


def add_if_missing(connection: sqlite3.Connection) -> None:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'outdated'").fetchone():
        connection.executescript(_TABLES)


def prune(connection: sqlite3.Connection, before: float) -> None:
    """Call it last. What is left of a day that has lost something is summarised again."""
    day = before // DAY_S
    connection.execute("DELETE FROM summaries WHERE day < ?", [day])
    query = """
        DELETE FROM summaries WHERE day = ?
        AND device IN (SELECT device FROM outdated WHERE start < ? AND end > ?)
    """
    connection.execute(query, [day, before, day * DAY_S])
