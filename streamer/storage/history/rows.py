"""The rows that hold one device's legs and holes."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from streamer.storage.history.reader import LAYERS
from streamer.timeline.spans import Span, by_start, united, without

_encode = msgspec.json.Encoder().encode


class Row(NamedTuple):
    """An entry, with the stamp and the number of the change that wrote it."""

    entry: Span
    stamp: int
    number: int


class LayerRows:
    """One layer of one device. Its entries never overlap."""

    def __init__(self, connection: sqlite3.Connection, device: int, layer: str) -> None:
        self._connection = connection
        self._key = (device, layer)
        self._decode = LAYERS[layer].decode

    def touching(self, span: Span) -> list[Row]:
        # The inner query ends the search of the index at the first entry that reaches far enough.
        query = """
            SELECT entry, stamp, number FROM spans
            WHERE device = ?1 AND layer = ?2 AND end > ?3 AND start < ?4 AND end <= coalesce(
                (SELECT min(end) FROM spans WHERE device = ?1 AND layer = ?2 AND end >= ?4), ?4
            )
            ORDER BY end
        """
        rows = self._connection.execute(query, [*self._key, span.start, span.end])
        return [Row(self._decode(entry), stamp, number) for entry, stamp, number in rows]

    def clear(self, spans: Iterable[Span]) -> None:
        """An entry that reaches outside them keeps that part."""
        for span in united(spans):
            for row in self.touching(span):
                self.remove(row.entry)
                self.add(without([row.entry], [span]), row.stamp, row.number)

    def remove(self, entry: Span) -> None:
        query = "DELETE FROM spans WHERE device = ? AND layer = ? AND end = ?"
        self._connection.execute(query, [*self._key, entry.end])

    def add(self, entries: Sequence[Span], stamp: int, number: int) -> None:
        """Their time must be clear."""
        rows = [(*self._key, one.end, one.start, _encode(one), stamp, number) for one in entries]
        self._connection.executemany("REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def in_sequence(entries: Iterable[Span]) -> list[Span]:
    """In time order, with none empty, and each cut to begin where the one before has ended.

    >>> in_sequence([Span(4, 9), Span(0, 5), Span(6, 7)])
    [Span(start=0, end=5), Span(start=5, end=9)]
    """
    found: list[Span] = []
    for entry in sorted(entries, key=by_start):
        if found and entry.start < found[-1].end:
            entry = entry.part(found[-1].end, entry.end)
        if entry.seconds > 0:
            found.append(entry)
    return found
