"""Removes all that lies before a time, and changes nothing after it."""

import sqlite3

import msgspec

from streamer.core.limits import LABEL_GAP_S
from streamer.storage.history.reader import device_id, read_layers
from streamer.storage.history.rows import LayerRows
from streamer.storage.history.summary import tables as summary
from streamer.timeline.changes import Change, Checkpoint, Classified, Labelled, Revised
from streamer.timeline.labels import LONGEST_OPEN_S, GivenLabel, label_spans
from streamer.timeline.layers import flattened
from streamer.timeline.spans import Span

_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode

# An open label has ended if another has begun.
_OPEN_LABELS = """
    SELECT id, device, start FROM labels WHERE until IS NULL AND start < ?1 AND NOT EXISTS (
        SELECT 1 FROM labels AS later
        WHERE later.device = labels.device AND NOT later.correction
        AND later.start > labels.start AND later.start <= ?1
    )
"""
_NEXT_LABEL = "SELECT min(start) FROM labels WHERE device = ? AND start > ? AND NOT correction"
_EMPTY_DEVICES = """
    DELETE FROM devices WHERE checkpoint IS NULL
    AND NOT EXISTS (SELECT 1 FROM spans WHERE spans.device = devices.id)
    AND NOT EXISTS (SELECT 1 FROM labels WHERE labels.device = devices.id)
"""


def prune(connection: sqlite3.Connection, before: float) -> None:
    _prune_labels(connection, before)  # first, since the samples say how far a label reaches
    _prune_spans(connection, before)
    _prune_checkpoints(connection, before)
    connection.execute("DELETE FROM kept WHERE end < ?", [before])
    connection.execute("DELETE FROM snapshots WHERE saved < ?", [before])
    connection.execute(_EMPTY_DEVICES)
    summary.prune(connection, before)


def clipped(checkpoint: Checkpoint, before: float) -> Checkpoint:
    """Without the part of its open leg or hole that lies before the time."""
    leg = _from(checkpoint.leg, before)
    hole = _from(checkpoint.hole, before)
    if leg is checkpoint.leg and hole is checkpoint.hole:
        return checkpoint
    return msgspec.structs.replace(checkpoint, leg=leg, hole=hole)


def kept_part(change: Change, before: float) -> Change | None:
    """What pruning would leave of a change, if anything."""
    match change:
        case Checkpoint():
            left = clipped(change, before)
            return None if _is_spent(left, before) else left
        case Classified(device, legs, holes):
            return Classified(device, _all_from(legs, before), _all_from(holes, before))
        case Revised(device, legs, samples):
            return Revised(device, _all_from(legs, before), _all_from(samples, before))
        case Labelled(device, label, held_until) if label.start < before:
            end = held_until if label.until is None else label.until
            if end is None or end <= before:
                return None
            return Labelled(device, GivenLabel(before, label.mode, label.until, label.correction))
    return change


def relayed_label(connection: sqlite3.Connection, device: str, label: GivenLabel) -> Labelled:
    """A stored label as a change, with what `kept_part` needs to know of it."""
    number = device_id(connection, device)
    if label.until is not None or number is None:
        return Labelled(device, label)
    (next_start,) = connection.execute(_NEXT_LABEL, [number, label.start]).fetchone()
    limit = label.start + LONGEST_OPEN_S
    if next_start is not None:
        limit = min(limit, next_start)
    return Labelled(
        device, label, min(_sampled_until(connection, number, label.start, limit), limit)
    )


def _is_spent(checkpoint: Checkpoint, before: float) -> bool:
    return checkpoint.heard < before and not checkpoint.leg and not checkpoint.hole


def _all_from[Spanned: Span](spans: list[Spanned], start: float) -> list[Spanned]:
    return [left for span in spans if (left := _from(span, start))]


def _from[Spanned: Span](span: Spanned | None, start: float) -> Spanned | None:
    if span is None or span.start >= start:
        return span
    return span.part(start, span.end) if span.end > start else None


def _prune_labels(connection: sqlite3.Connection, before: float) -> None:
    """One that reaches past the time begins there from now on."""
    for label, device, start in connection.execute(_OPEN_LABELS, [before]).fetchall():
        if _reaches(connection, device, start, before):
            connection.execute("UPDATE labels SET start = ? WHERE id = ?", [before, label])
    connection.execute("UPDATE labels SET start = ?1 WHERE start < ?1 AND until > ?1", [before])
    connection.execute("DELETE FROM labels WHERE start < ?", [before])


def _reaches(connection: sqlite3.Connection, device: int, start: float, time: float) -> bool:
    if time - start >= LONGEST_OPEN_S:
        return False
    return _sampled_until(connection, device, start, time) > time


def _sampled_until(connection: sqlite3.Connection, device: int, start: float, time: float) -> float:
    """How far the samples carry an open label. It looks only a little past `time`."""
    layers = read_layers(connection, device, start - LABEL_GAP_S, time + LABEL_GAP_S)
    spans = label_spans([GivenLabel(start, "any")], flattened(layers).sampled())
    return spans[0].end if spans else start


def _prune_spans(connection: sqlite3.Connection, before: float) -> None:
    connection.execute("DELETE FROM spans WHERE end <= ?", [before])
    query = "SELECT device, layer, start FROM spans WHERE start < ?"
    for device, layer, start in connection.execute(query, [before]).fetchall():
        LayerRows(connection, device, layer).clear([Span(start, before)])


def _prune_checkpoints(connection: sqlite3.Connection, before: float) -> None:
    query = "SELECT id, checkpoint FROM devices WHERE checkpoint IS NOT NULL"
    for device, text in connection.execute(query).fetchall():
        checkpoint = _decode_checkpoint(text)
        left = clipped(checkpoint, before)
        if _is_spent(left, before):
            connection.execute("DELETE FROM snapshots WHERE device = ?", [device])
            query = """
                UPDATE devices SET worker = NULL, heard = NULL, checkpoint = NULL, brief = NULL
                WHERE id = ?
            """
            connection.execute(query, [device])
        elif left is not checkpoint:
            query = "UPDATE devices SET checkpoint = ? WHERE id = ?"
            connection.execute(query, [msgspec.json.encode(left), device])
