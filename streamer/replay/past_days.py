"""Simulated past days of the simulated travellers. They are made up as legs, with no samples."""

import random
from collections.abc import Iterator
from datetime import date, timedelta

from streamer.core.modes import Taxonomy, usual_families
from streamer.diaries.times import day_span
from streamer.replay.simulation import PROFILES, Plan
from streamer.timeline.changes import Classified
from streamer.timeline.entries import DiaryLeg
from streamer.timeline.spans import Span, overlaid, within, without

DAYS = 28
HOUR_S = 3600
_TAXONOMY = Taxonomy(usual_families(PROFILES))
_KINDS = dict(zip(_TAXONOMY.modes, _TAXONOMY.kinds.tolist(), strict=True))
_LUNCH: Plan = (("walk", 500), ("still", 1800), ("walk", 500))
_WAYS_TO_WORK: dict[str, Plan] = {
    "simulated-commuter": (("walk", 420), ("train", 1700), ("walk", 240), ("bus", 900)),
    "simulated-cyclist": (("walk", 120), ("bike", 1900), ("walk", 180)),
    "simulated-driver": (("walk", 120), ("car", 2400), ("walk", 300)),
    "simulated-runner": (("walk", 300), ("run", 1900), ("walk", 360)),
}


def past_days(now: float) -> Iterator[Classified]:
    """Up to a few minutes ago, by this machine's clock, with phones that were off at times."""
    today = date.fromtimestamp(now)
    for device, way in _WAYS_TO_WORK.items():
        chance = random.Random(device)
        silent = chance.sample(range(1, DAYS), chance.randrange(4))
        for ago in range(DAYS, -1, -1):
            if ago not in silent:
                legs = _day(day_span(today - timedelta(ago), None), way, chance)
                yield Classified(device, within(legs, 0, round(now) - 300))


def _day(day: Span, way: Plan, chance: random.Random) -> list[DiaryLeg]:
    moves = []
    for hour, plan in (7.5, way), (12.25, _LUNCH), (17, way[::-1]):
        start = round(day.start + HOUR_S * (hour + chance.random()))
        for mode, seconds in plan:
            end = start + round(seconds * chance.uniform(0.8, 1.3))
            moves.append(_leg(Span(start, end), mode, chance))
            start = end
    legs = overlaid([_leg(day, "still", chance)], moves)
    switched_off = round(day.end - HOUR_S * chance.choice([0.5, 1, 2, 4, 10, 15]))
    return without(legs, [Span(switched_off, day.end)])


def _leg(span: Span, mode: str, chance: random.Random) -> DiaryLeg:
    confidence = round(chance.uniform(0.75, 0.98), 2)
    return DiaryLeg(span.start, span.end, mode, _KINDS[mode], confidence, 1.0, 0.0)
