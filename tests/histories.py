"""Made-up entries and changes of a timeline, and what the tests ask of a history's files."""

import subprocess
from itertools import pairwise
from pathlib import Path

from streamer.core.health import NO_SAMPLES
from streamer.core.modes import FOOT, RIDE, STILL
from streamer.timeline.changes import Checkpoint, Classified, Labelled, Revised
from streamer.timeline.entries import DiaryLeg, Hole
from streamer.timeline.labels import GivenLabel

KINDS = {"still": STILL, "walk": FOOT, "car": RIDE, "bus": RIDE}
REASONS = NO_SAMPLES, "frozen"


def leg(start, end, mode="walk", confidence=0.9, coverage=1.0, seam=False):
    return DiaryLeg(float(start), float(end), mode, KINDS[mode], confidence, coverage, 0.0, seam)


def checkpoint(device, heard, leg=None, hole=None, state="live"):
    return Checkpoint(device, heard, state, "", 0.0, 0.0, heard, leg, hole)


def labelled(device, start, mode, until=None, correction=False):
    return Labelled(device, GivenLabel(start, mode, until, correction))


def outline(entries):
    return [(one.start, one.end, getattr(one, "mode", None) or one.reason) for one in entries]


def assert_no_overlap(entries):
    assert all(one.start < one.end for one in entries)
    assert all(earlier.end <= later.start for earlier, later in pairwise(entries))


def random_bounds(random, start, end, count):
    """Pairs of whole seconds in order. Some follow on, and some leave a gap."""
    cuts = sorted(random.sample(range(start, end + 1), count + 1))
    return [(float(a), float(b)) for a, b in pairwise(cuts) if random.random() < 0.8]


def random_legs(random, start, end, count):
    return [
        leg(*bounds, random.choice(list(KINDS)), seam=random.random() < 0.3)
        for bounds in random_bounds(random, start, end, count)
    ]


def random_holes(random, start, end, count):
    bounds = random_bounds(random, start, end, 2 * count)[::2]
    return [Hole(*one, random.choice(REASONS)) for one in bounds]


def random_label(random, start, end):
    begins = float(random.randrange(start, end, 50))
    until = random.choice([None, None, begins + 100, begins + 700])
    correction = until is not None and random.random() < 0.5
    return GivenLabel(begins, random.choice(["", *KINDS]), until, correction)


def random_changes(random, device, start=0, seconds=6000, count=30):
    """Changes that often cover one another."""
    changes = []
    for _ in range(count):
        first = random.randrange(start, start + seconds)
        last = first + random.randrange(20, 1500)
        legs = random_legs(random, first, last, 3)
        choices = [
            Classified(device, legs, random_holes(random, first, last, 1)),
            Revised(device, legs, [Hole(float(first), float(last), "")]),
            Revised(device, [], [Hole(float(first), float(last), "frozen")]),
            Labelled(device, random_label(random, start, start + seconds)),
        ]
        changes.append(random.choice(choices))
    return changes


def files_with(folder, *texts):
    """The names of the files under the folder whose bytes hold any of the texts."""
    # In another process, since closing a file drops the locks that SQLite has on it in this one.
    patterns = [part for text in texts for part in ("-e", text)]
    done = subprocess.run(["grep", "-rlaF", *patterns, folder], capture_output=True, text=True)
    return sorted(Path(line).name for line in done.stdout.splitlines())
