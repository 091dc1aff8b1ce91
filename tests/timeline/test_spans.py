"""The operations on spans, against sets of whole seconds."""

from random import Random

from streamer.timeline.spans import (
    Span,
    overlaid,
    seconds_within,
    touching,
    united,
    within,
    without,
)
from tests.histories import assert_no_overlap, leg, random_legs


def by_second(legs):
    return {second: one.mode for one in legs for second in range(int(one.start), int(one.end))}


def seconds(spans):
    return {second for one in spans for second in range(int(one.start), int(one.end))}


def test_they_agree_with_sets_of_seconds():
    for seed in range(300):
        random = Random(seed)
        under = random_legs(random, 0, 60, 8)
        over = random_legs(random, 0, 60, 4)
        start, end = sorted(random.sample(range(61), 2))
        asked = set(range(start, end))
        assert by_second(overlaid(under, over)) == by_second(under) | by_second(over)
        assert seconds(without(under, over)) == seconds(under) - seconds(over)
        assert seconds(united([*over, *under])) == seconds(under) | seconds(over)
        assert seconds(within(under, start, end)) == seconds(under) & asked
        assert seconds_within(under, start, end) == len(seconds(under) & asked)
        assert touching(under, start, end) == [one for one in under if seconds([one]) & asked]
        for result in overlaid(under, over), without(under, over), united([*over, *under]):
            assert_no_overlap(result)


def test_what_rounding_leaves_is_dropped():
    assert without([Span(0, 10)], [Span(0.001, 9.999)]) == []


def test_a_leg_that_loses_its_start_has_a_seam():
    assert [part.seam for part in without([leg(0, 30)], [Span(10, 20)])] == [False, True]
