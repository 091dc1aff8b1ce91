"""The 376 features of one window in tidy, vectorised NumPy and SciPy: the peer to beat."""

import numpy as np
from scipy.signal import find_peaks, lfilter


def shape(values):
    if not values.shape[-1]:
        return np.zeros((3, *values.shape[:-1]))
    mean, std = values.mean(axis=-1), values.std(axis=-1)
    return np.array(
        [mean, std, ((values - mean[..., None]) ** 3).mean(axis=-1) / np.maximum(std, 1e-6) ** 3]
    )


def features(a):
    d, g = a - a.mean(axis=0), a.mean(axis=0)
    v = np.outer(d @ g / (g @ g), g)
    directional = np.hstack([d, d - v]).T
    signals = np.vstack([directional, np.linalg.norm([a, d, v, d - v], axis=2)])
    power = np.abs(np.fft.rfft(signals - signals.mean(axis=1, keepdims=True))) ** 2 / len(a)
    found = [shape(signals), np.percentile(signals, [5, 95], axis=1), np.abs(signals).max(axis=1)]
    found.append(power[:, :250].reshape(10, 10, 25).sum(axis=2))
    for signal, smoothed in zip(
        directional, lfilter(np.ones(10) / 10, 1, directional), strict=True
    ):
        for part in signal[signal > 0], signal[signal < 0]:
            found += [shape(part), np.percentile(part, [5, 95]) if len(part) else np.zeros(2)]
        for side in smoothed, -smoothed:
            peaks, sums = find_peaks(side, height=-np.inf, width=10)[1], np.append(0, side.cumsum())
            areas = (
                sums[peaks["right_ips"].astype(int) + 1]
                - sums[np.ceil(peaks["left_ips"]).astype(int)]
            )
            found += [
                [len(areas)],
                shape(
                    np.array(
                        [peaks["peak_heights"], peaks["widths"], peaks["width_heights"], areas]
                    )
                ),
            ]
    return np.concatenate([np.ravel(part) for part in found])
