"""Numbers, by which a dashboard tells what it lacks of a worker's history.

Each row that a worker writes has a number, and they rise in the order of the transactions. A row
that came from another file has none. A dashboard notes the ranges of numbers that it has received.
"""

import sqlite3
from typing import NamedTuple

from streamer.storage.history.stamps import next_stamp

NO_NUMBER = 0


class Range(NamedTuple):
    """The numbers above `after`, up to and with `until`. Not all of them have a row."""

    after: int
    until: int


def last_number(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT number FROM about").fetchone()[0]


def new_numbers(connection: sqlite3.Connection, count: int) -> range:
    """Call it in the transaction that writes the rows."""
    if not count:
        return range(0)
    # They keep up with the time, so that none is used twice if a power cut undoes the last.
    first = max(last_number(connection) + 1, next_stamp())
    connection.execute("UPDATE about SET number = ?", [first + count - 1])
    return range(first, first + count)


def note_received(connection: sqlite3.Connection, source: str, received: Range) -> None:
    """An empty range says only that the source has come so far."""
    touching = "FROM received WHERE source = ? AND until >= ? AND after <= ?"
    key = [source, *received]
    ranges = [
        received,
        *map(Range._make, connection.execute(f"SELECT after, until {touching}", key)),
    ]
    after = min(one.after for one in ranges)
    until = max(one.until for one in ranges)
    connection.execute(f"DELETE {touching}", key)
    connection.execute("INSERT INTO received VALUES (?, ?, ?)", [source, after, until])


def first_gap(connection: sqlite3.Connection, source: str) -> Range | None:
    query = "SELECT after, until FROM received WHERE source = ? ORDER BY after LIMIT 2"
    reached = NO_NUMBER
    for after, until in connection.execute(query, [source]).fetchall():
        if after > reached:
            return Range(reached, after)
        reached = until
    return None
