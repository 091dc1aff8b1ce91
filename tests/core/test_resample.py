"""Putting samples on the grid, and refusing streams that cannot be used."""

import numpy as np
import pytest

import streamer
from streamer.core.clock import Clocks
from streamer.core.health import HEALTH
from streamer.core.resample import Resampler
from streamer.core.samples import Batch, Samples


def on_grid(t, signal):
    """The signal as it comes out of the resampler."""
    samples = Samples(t, np.stack([signal, -signal, signal + 9.8], axis=1))
    runs = Clocks(np.zeros(1, HEALTH)).admit(Batch.of([0], [samples]))
    return np.concatenate([blocks.xyz[:, 0].flatten() for blocks in Resampler(1, 100).blocks(runs)])


def uneven(rate, jitter=0.2):
    """Twenty seconds of timestamps from 0, each off by up to `jitter` of a step."""
    steps = np.arange(20 * rate)
    errors = np.random.default_rng(0).uniform(-jitter, jitter, len(steps))
    errors[0] = 0
    return (steps + errors) / rate


@pytest.mark.parametrize("origin", [0, 1.79e9])
def test_samples_on_the_grid_pass_through(origin):
    signal = np.random.default_rng(0).normal(size=50_000).astype(np.float32)
    np.testing.assert_array_equal(on_grid(origin + np.arange(50_000) / 100, signal), signal)


@pytest.mark.parametrize("rate", [12, 25, 50, 99, 101, 112, 200, 417, 1000])
def test_a_slow_wave_survives_any_rate_and_jitter(rate):
    t = uneven(rate)
    found = on_grid(t, np.sin(2 * np.pi * 1.3 * t))
    assert len(found) >= 1900
    grid = np.arange(len(found)) / 100
    expected = np.sin(2 * np.pi * 1.3 * grid)
    np.testing.assert_allclose(found[10:], expected[10:], atol=0.06)


@pytest.mark.parametrize(
    ("rate", "hz"), [(150, 65), (200, 70), (200, 98), (500, 102), (1000, 390), (1000, 497)]
)
def test_vibration_above_the_grid_does_not_alias(rate, hz):
    t = uneven(rate, 0)
    assert on_grid(t, np.sin(2 * np.pi * hz * t))[10:].std() < 0.005


@pytest.mark.parametrize("rate", [200, 1000])
def test_the_filter_keeps_what_the_grid_can_hold(rate):
    t = uneven(rate)
    assert on_grid(t, np.sin(2 * np.pi * 30 * t)).std() == pytest.approx(0.5**0.5, rel=0.02)


@pytest.mark.parametrize("rate", [50, 400])
def test_a_short_hole_is_bridged_without_overshoot(rate):
    t = uneven(rate)
    t = t[(t < 7) | (t > 7.8)]
    found = on_grid(t, np.random.default_rng(1).uniform(-1, 1, len(t)))
    assert len(found) >= 1900
    assert np.abs(found).max() < 2


@pytest.mark.parametrize(
    ("rate", "scale", "reason"),
    [
        (0.1, 1, "0.1 Hz, too slow"),
        (1, 1, "too slow"),
        (10, 1, "too slow"),
        (2000, 1, "too fast"),
        (100, 0, "no gravity"),
        (100, 1 / 9.8, "no gravity"),
        (100, 1000, "far larger than gravity"),
    ],
)
def test_an_unusable_stream_is_refused_with_its_reason(rate, scale, reason):
    count = max(int(20 * rate), 60)
    t = np.arange(count) / rate + np.random.default_rng(0).uniform(0, 1e-4, count)
    xyz = np.random.default_rng(0).normal([0, 0, 9.8 * scale], 0.3, (count, 3))
    classifier = streamer.Classifier(max_devices=1)
    assert classifier.push("p", t, xyz) == []
    assert classifier.status("p").state == "refused"
    assert reason in classifier.status("p").reason


@pytest.mark.parametrize("rate", [12, 1000])
def test_the_limits_of_the_rate_are_served(rate):
    classifier = streamer.Classifier(max_devices=1)
    t = uneven(rate)
    assert len(classifier.push("p", t, np.tile([0, 0, 9.8], (len(t), 1)))) == 15
    assert classifier.status("p").rate == pytest.approx(rate, rel=0.01)


def test_turning_the_phone_over_is_not_a_loss_of_gravity():
    t = np.arange(2000) / 100
    angle = np.pi * np.clip(t - 10, 0, 1)
    xyz = 9.8 * np.stack([np.sin(angle), 0 * t, np.cos(angle)], axis=1)
    assert len(streamer.Classifier(max_devices=1).push("p", t, xyz)) == 16
