"""How far labels reach."""

from random import Random

import pytest

from streamer.timeline.labels import LONGEST_OPEN_S, GivenLabel, label_spans
from streamer.timeline.spans import Span
from tests.histories import assert_no_overlap, outline, random_label

BUS = GivenLabel(100, "bus")
HOUR = [Span(0, 3600)]


@pytest.mark.parametrize(
    ("given", "sampled", "expected"),
    [
        ([BUS], HOUR, [(100, 3600, "bus")]),
        ([BUS, GivenLabel(200, "")], HOUR, [(100, 200, "bus")]),
        ([GivenLabel(200, "walk"), BUS], HOUR, [(100, 200, "bus"), (200, 3600, "walk")]),
        ([BUS, GivenLabel(100, "car")], HOUR, [(100, 3600, "car")]),
        ([BUS, GivenLabel(200, "bus")], HOUR, [(100, 3600, "bus")]),
        ([BUS, GivenLabel(200, "car", 300)], HOUR, [(100, 200, "bus"), (200, 300, "car")]),
        ([BUS, GivenLabel(200, "", 300, True)], HOUR, [(100, 200, "bus"), (300, 3600, "bus")]),
        ([BUS], [Span(0, 300), Span(1200, 1300)], [(100, 1300, "bus")]),
        ([BUS], [Span(0, 300), Span(1201, 1300)], [(100, 300, "bus")]),
        ([BUS], [Span(3100, 3600)], []),
        ([BUS], [Span(0, 1e7)], [(100, 100 + LONGEST_OPEN_S, "bus")]),
        ([GivenLabel(100, "bus", 200)], [], [(100, 200, "bus")]),
    ],
)
def test_a_label_covers_its_own_time(given, sampled, expected):
    assert outline(label_spans(given, sampled)) == expected


def test_each_moment_has_the_last_word_that_was_said_of_it():
    def covers(label, moment):
        if label.until is not None:
            return label.start <= moment < label.until
        is_ended = any(label.start < one.start <= moment for one in given if not one.correction)
        return label.start <= moment < 3600 and not is_ended

    for seed in range(100):
        random = Random(seed)
        given = [random_label(random, 0, 3000) for _ in range(8)]
        spans = label_spans(given, HOUR)
        assert_no_overlap(spans)
        for moment in range(25, 4000, 50):
            said = [label.mode for label in given if covers(label, moment)][-1:]
            found = [span.mode for span in spans if span.start <= moment < span.end]
            assert found == [mode for mode in said if mode], seed
