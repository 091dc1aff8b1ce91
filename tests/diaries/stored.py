"""Simulated histories."""

import csv
from datetime import datetime

from streamer.core.modes import FOOT, RIDE, STILL
from streamer.storage.history.database import Database
from streamer.storage.history.writer import HistoryWriter
from streamer.timeline.changes import Classified, Labelled
from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.labels import GivenLabel

MORNING = datetime.fromisoformat("2025-06-02T08:00Z").timestamp()
KINDS = {"still": STILL, "walk": FOOT}


def store(state, plan, labels=(), device="p", start=MORNING):
    """`plan` has a mode or a hole's reason, or None for no entry, with its seconds.

    Labels are (mode, from, to), in seconds from the start, where the device's clock shows 0.
    """
    legs = []
    holes = []
    at = start
    for mode, seconds in plan:
        if mode and " " in mode:
            holes.append(Hole(at, at + seconds, mode))
        elif mode:
            legs.append(DiaryLeg(at, at + seconds, mode, KINDS.get(mode, RIDE), 0.9, 1.0, start))
        at += seconds
    given = [GivenLabel(start + first, mode, start + last) for mode, first, last in labels]
    apply(state, Classified(device, legs, holes), *(Labelled(device, one) for one in given))


def apply(state, *changes):
    database = Database(state)
    HistoryWriter(database).apply(changes)
    database.close()


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


def table(text):
    return list(csv.DictReader(text.splitlines()))
