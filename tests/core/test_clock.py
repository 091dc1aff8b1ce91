"""Redelivered, late and wild samples, gaps and restarts, seen through the classifier."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamer
from streamer.core.clock import Clocks
from streamer.core.health import DROP_REASONS, HEALTH
from streamer.core.samples import Batch, Samples
from streamer.engine.table import admitted
from streamer.replay.simulation import simulate
from tests.streams import assert_same, messages, push_all

FIRST = messages(simulate([("walk", 60)], seed=1))
SECOND = messages(simulate([("walk", 60)], seed=2))


@pytest.fixture
def classifier():
    return streamer.Classifier(max_devices=2)


def shifted(parts, seconds):
    return [Samples(t + seconds, xyz) for t, xyz in parts]


def times(predictions):
    return [prediction.t for prediction in predictions]


@pytest.mark.parametrize(
    "order",
    [
        pytest.param([i // 2 for i in range(120)], id="each twice"),
        pytest.param([0, 1, 2, 0, *range(3, 60)], id="the first, while warming up"),
        pytest.param([*range(40), *range(20, 60)], id="twenty in flight"),
        pytest.param([*range(20), *range(60)], id="all twenty so far"),
        pytest.param([*range(55), *range(5, 60)], id="fifty"),
        pytest.param([*range(50), *range(10, 25), *range(50, 60)], id="fifteen old ones"),
    ],
)
def test_redelivery_changes_nothing_and_is_counted(classifier, order):
    assert_same(push_all([FIRST[i] for i in order], classifier=classifier), push_all(FIRST))
    status = classifier.status("p")
    assert status.restarts == 0
    assert status.dropped["duplicate"] + status.dropped["late"] == 100 * (len(order) - 60)
    assert status.dropped["duplicate"] >= 100 * (len(order) - 61)


def test_two_swapped_messages_are_put_back_in_order():
    swapped = [*FIRST[:20], FIRST[21], FIRST[20], *FIRST[22:]]
    assert_same(push_all(swapped), push_all(FIRST))


def test_messages_that_come_long_after_their_gap_are_late(classifier):
    predictions = push_all(
        [*FIRST[:10], *FIRST[21:30], *FIRST[10:21], *FIRST[30:]], classifier=classifier
    )
    assert times(predictions) == [*range(5, 11), *range(26, 61)]
    status = classifier.status("p")
    assert (status.gaps, status.restarts, status.dropped["late"]) == (1, 0, 1100)


def test_a_gap_starts_the_window_again_but_not_the_leg(classifier):
    predictions = push_all(FIRST[:20] + FIRST[26:], classifier=classifier)
    assert times(predictions) == [*range(5, 21), *range(31, 61)]
    (leg,) = classifier.finish("p")
    assert (leg.start, leg.end, leg.coverage) == pytest.approx((0, 59.99, 0.9), abs=1e-3)


def test_a_long_gap_ends_the_track_at_its_last_sample(classifier):
    push_all(FIRST + shifted(SECOND, 200), classifier=classifier)
    assert [(leg.start, leg.end) for leg in classifier.finish("p")] == [(0, 59.99), (200, 259.99)]


@pytest.mark.parametrize("shift", [0, 20, 50, -1e4, 1e4, 1.7e9])
def test_a_clock_that_restarts_or_jumps_loses_no_prediction(classifier, shift):
    push_all(FIRST, classifier=classifier)
    later = shifted(SECOND, shift)
    assert_same(push_all(later, classifier=classifier), push_all(later))
    assert classifier.legs("p")[-1].end == 59.99


def test_the_same_recording_twice_is_classified_twice():
    assert_same(push_all(FIRST + FIRST), 2 * push_all(FIRST))


@pytest.mark.parametrize("place", [0, 1, 2050])
@pytest.mark.parametrize("error", [-1e9, -30, 0.7, 2, 30, 1e9, 1e300, np.nan])
def test_one_wild_timestamp_does_not_silence_a_device(place, error):
    track = simulate([("walk", 40)])
    track.t[place] += error
    assert len(push_all(messages(track))) >= 34


@pytest.mark.parametrize("error", [-30, 30, 1e6])
def test_one_wild_message_costs_one_window(classifier, error):
    predictions = push_all(
        [*FIRST[:40], *shifted(FIRST[40:41], error), *FIRST[41:]], classifier=classifier
    )
    assert times(predictions) == [*range(5, 41), *range(46, 61)]
    assert len(classifier.finish("p")) == 1


def test_repeated_timestamps_do_not_stop_a_restart():
    doubled = [Samples(t.repeat(2), xyz.repeat(2, axis=0)) for t, xyz in FIRST + SECOND]
    assert_same(push_all(doubled), push_all(FIRST + SECOND))


# Each is a jump of the clock, and how many even samples follow it.
STEPS = st.lists(
    st.tuples(st.sampled_from([0, -0.02, -2, -50, 0.5, 1.5, 9, 500]), st.integers(1, 900)),
    max_size=12,
)


@given(STEPS, st.integers(1, 700))
def test_any_clock_is_accounted_for_however_it_is_cut(jumps, size):
    steps = [0.0]
    for jump, count in jumps:
        steps += [jump] + [0.01] * count
    t = np.cumsum(steps)
    xyz = np.random.default_rng(0).normal([0, 0, 9.8], 1, (len(t), 3))
    samples = Samples(t, xyz.astype(np.float32))
    whole = streamer.Classifier(max_devices=1)
    cut = streamer.Classifier(max_devices=1)
    assert times(push_all(samples.chunks(size), classifier=cut)) == times(whole.push("p", *samples))
    assert cut.status("p") == whole.status("p")

    clocks = Clocks(np.zeros(1, HEALTH))
    for chunk in samples.chunks(size):
        clocks.admit(Batch.of([0], [chunk]))
    clocks.end(0)
    dropped = sum(clocks.health[reason][0] for reason in DROP_REASONS)
    assert len(admitted(samples).t) + dropped == len(t)
