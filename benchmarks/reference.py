"""The 376 features of one window in tidy, vectorised NumPy and SciPy: the peer to beat."""

import numpy as np
from scipy.signal import find_peaks, lfilter

BANDS = 10
BINS_A_BAND = 25
SMOOTHED_SAMPLES = 10


def moments(values):
    """The mean, the standard deviation and the skewness, along the last axis."""
    if not values.shape[-1]:
        return np.zeros((3, *values.shape[:-1]))
    mean = values.mean(axis=-1)
    std = values.std(axis=-1)
    skewness = ((values - mean[..., None]) ** 3).mean(axis=-1) / np.maximum(std, 1e-6) ** 3
    return np.array([mean, std, skewness])


def tails(values):
    return np.percentile(values, [5, 95]) if len(values) else np.zeros(2)


def band_energies(signals):
    centred = signals - signals.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred)) ** 2 / signals.shape[1]
    return power[:, : BANDS * BINS_A_BAND].reshape(-1, BANDS, BINS_A_BAND).sum(axis=2)


def peak_features(signal):
    _, peaks = find_peaks(signal, height=-np.inf, width=10)
    sums = np.append(0, signal.cumsum())
    starts = np.ceil(peaks["left_ips"]).astype(int)
    ends = peaks["right_ips"].astype(int) + 1
    areas = sums[ends] - sums[starts]
    sizes = np.array([peaks["peak_heights"], peaks["widths"], peaks["width_heights"], areas])
    return [[len(areas)], moments(sizes)]


def features(window):
    gravity = window.mean(axis=0)
    dynamic = window - gravity
    vertical = np.outer(dynamic @ gravity / (gravity @ gravity), gravity)
    horizontal = dynamic - vertical
    directional = np.hstack([dynamic, horizontal]).T
    magnitudes = np.linalg.norm([window, dynamic, vertical, horizontal], axis=2)
    signals = np.vstack([directional, magnitudes])
    found = [
        moments(signals),
        np.percentile(signals, [5, 95], axis=1),
        np.abs(signals).max(axis=1),
        band_energies(signals),
    ]
    moving_means = lfilter(np.ones(SMOOTHED_SAMPLES) / SMOOTHED_SAMPLES, 1, directional)
    for signal, smoothed in zip(directional, moving_means, strict=True):
        for part in (signal[signal > 0], signal[signal < 0]):
            found += [moments(part), tails(part)]
        found += peak_features(smoothed)
        found += peak_features(-smoothed)
    return np.concatenate([np.ravel(part) for part in found])
