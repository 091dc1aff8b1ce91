"""One timeline from what was classified live and what was classified late."""

from random import Random

import pytest

from streamer.core.health import NO_SAMPLES
from streamer.core.limits import MAX_GAP_S
from streamer.timeline.entries import Hole
from streamer.timeline.layers import Layers, flattened
from streamer.timeline.seams import joined
from streamer.timeline.spans import united, without
from tests.histories import assert_no_overlap, leg, outline, random_holes, random_legs


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([leg(0, 60), leg(60, 90, seam=True)], [(0, 90, "walk")]),
        ([leg(0, 60), leg(181, 200, seam=True)], [(0, 60, "walk"), (181, 200, "walk")]),
        ([leg(0, 60, "car"), leg(60, 200, "bus", seam=True)], [(0, 200, "bus")]),
        ([leg(0, 60, "car"), leg(60, 200, "bus")], [(0, 60, "car"), (60, 200, "bus")]),
        ([leg(0, 60), leg(60, 200, "bus", seam=True)], [(0, 60, "walk"), (60, 200, "bus")]),
        ([leg(0, 4), leg(4, 200, "bus", seam=True)], [(0, 200, "bus")]),
        (
            [leg(0, 300, "bus"), leg(300, 340, "still", seam=True), leg(340, 400, "car")],
            [(0, 400, "bus")],
        ),
        (
            [leg(0, 300, "bus"), leg(300, 600, "still", seam=True), leg(600, 700, "car")],
            [(0, 300, "bus"), (300, 600, "still"), (600, 700, "car")],
        ),
    ],
)
def test_legs_are_joined_only_at_a_seam(pieces, expected):
    assert outline(joined(pieces)) == expected


def test_time_between_legs_is_a_hole():
    timeline = flattened(Layers([leg(0, 60), leg(600, 700)], [Hole(60, 300, "frozen")]))
    assert outline(timeline.holes) == [(60, 300, "frozen"), (300, 600, NO_SAMPLES)]


def test_late_samples_fill_their_hole():
    walks = [leg(0, 100), leg(500, 600)]
    late = Layers(walks, [], [leg(100, 500, "bus", seam=True)], [Hole(100, 500, "")])
    timeline = flattened(late)
    assert outline(timeline.legs) == [(0, 100, "walk"), (100, 500, "bus"), (500, 600, "walk")]
    assert timeline.holes == []


def test_a_few_late_seconds_raise_the_coverage_and_leave_the_mode():
    live = Layers([leg(0, 100, "bus", coverage=0.8)], [Hole(40, 60, NO_SAMPLES)])
    assert flattened(live).legs[0].coverage == 0.8
    filled = live._replace(late_legs=[leg(40, 60, "still")], late_samples=[Hole(40, 60, "")])
    assert flattened(filled).legs == [leg(0, 100, "bus")]


def test_any_layers_give_one_timeline_with_nothing_left_out():
    for seed in range(300):
        random = Random(seed)
        late_legs = random_legs(random, 0, 3000, 6)
        layers = Layers(
            legs=random_legs(random, 0, 3000, 20),
            holes=random_holes(random, 0, 3000, 4),
            late_legs=late_legs,
            late_samples=[Hole(span.start, span.end, "") for span in united(late_legs)],
        )
        timeline = flattened(layers)
        assert_no_overlap(timeline.legs)
        assert_no_overlap(timeline.holes)
        assert without([*layers.legs, *late_legs], timeline.legs) == [], seed
        # Two holes in a row may each be too short to list.
        assert len(united([*timeline.legs, *timeline.holes], across=2 * MAX_GAP_S)) == 1, seed
        assert all(0 <= one.coverage <= 1 and 0 < one.confidence <= 1 for one in timeline.legs)
