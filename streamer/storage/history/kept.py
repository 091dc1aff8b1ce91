"""Samples that the history keeps for a while, so that late ones can be classified together."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from streamer.core.samples import Samples
from streamer.storage.history.database import Database
from streamer.timeline.spans import Span

KEPT_S = 2 * 86_400
MAX_BYTES = 2**30  # past this the oldest go sooner, once they have been classified
LONGEST_PIECE_S = 60.0

_SAMPLE = np.dtype([("t", "<f8"), ("xyz", "<f4", 3)])


class Purpose(StrEnum):
    """Why samples are kept."""

    LATE = "late"  # they are yet to be classified
    CONTEXT = "context"  # late ones may join them
    QUEUED = "queued"  # they wait their turn in the service, which a kill would lose


class Piece(NamedTuple):
    """Samples with no gap, and what to add to their times to get UTC."""

    samples: Samples
    offset: float

    @property
    def span(self) -> Span:
        t = self.samples.t
        return Span(t.item(0) + self.offset, t.item(-1) + self.offset)


class KeptSamples:
    """The table of kept samples."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, device: str, piece: Piece, purpose: Purpose, now: float) -> None:
        t, xyz = piece.samples
        records = np.empty(len(t), _SAMPLE)
        records["t"] = t
        records["xyz"] = xyz
        cuts = np.searchsorted(t, np.arange(t[0] + LONGEST_PIECE_S, t[-1], LONGEST_PIECE_S))
        rows = []
        for part in np.split(records, cuts) if len(cuts) else [records]:
            start, end = (part["t"][[0, -1]] + piece.offset).tolist()
            rows.append((device, start, end, piece.offset, now, purpose, part.nbytes, part.data))
        query = "INSERT INTO kept VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.connection.executemany(query, rows)

    def between(self, device: str, start: float, end: float) -> Iterator[Piece]:
        """In the order of their starts."""
        query = """
            SELECT samples, offset FROM kept
            WHERE name = ? AND start BETWEEN ? AND ? AND purpose != ? ORDER BY start
        """
        values = [device, start - 2 * LONGEST_PIECE_S, end, Purpose.QUEUED]
        for content, offset in self._database.connection.execute(query, values):
            yield _piece(content, offset)

    def queued(self) -> list[tuple[str, Piece]]:
        """By device, in the order in which they came."""
        query = "SELECT name, samples, offset FROM kept WHERE purpose = ? ORDER BY id"
        rows = self._database.connection.execute(query, [Purpose.QUEUED])
        return [(device, _piece(content, offset)) for device, content, offset in rows]

    def late_spans(self, device: str) -> list[Span]:
        query = "SELECT start, end FROM kept WHERE name = ? AND purpose = ?"
        rows = self._database.connection.execute(query, [device, Purpose.LATE])
        return [Span(start, end) for start, end in rows]

    def mark_classified(self, device: str) -> bool:
        """False if it has no late samples."""
        query = "UPDATE kept SET purpose = ? WHERE name = ? AND purpose = ?"
        values = [Purpose.CONTEXT, device, Purpose.LATE]
        return self._database.connection.execute(query, values).rowcount > 0

    def mark_queued_late(self) -> None:
        """The service that had them in its queue is gone."""
        query = "UPDATE kept SET purpose = ? WHERE purpose = ?"
        self._database.connection.execute(query, [Purpose.LATE, Purpose.QUEUED])

    def drop_queued(self, device: str) -> None:
        query = "DELETE FROM kept WHERE name = ? AND purpose = ?"
        self._database.connection.execute(query, [device, Purpose.QUEUED])

    def drop_if_unknown(self, device: str) -> None:
        """An id that never gave a prediction leaves nothing."""
        query = "DELETE FROM kept WHERE name = ?1 AND ?1 NOT IN (SELECT name FROM devices)"
        self._database.connection.execute(query, [device])

    def devices_with_late(self) -> list[str]:
        query = "SELECT DISTINCT name FROM kept WHERE purpose = ?"
        return [name for (name,) in self._database.connection.execute(query, [Purpose.LATE])]

    def expire(self, now: float) -> None:
        query = """
            DELETE FROM kept WHERE saved < :oldest OR (purpose = :context AND id IN (
                SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id DESC) AS newer FROM kept)
                WHERE newer > :most
            ))
        """
        values = {"oldest": now - KEPT_S, "context": Purpose.CONTEXT, "most": MAX_BYTES}
        self._database.connection.execute(query, values)


def _piece(content: bytes, offset: float) -> Piece:
    records = np.frombuffer(content, _SAMPLE)
    return Piece(Samples(records["t"], records["xyz"]), offset)
