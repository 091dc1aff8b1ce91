"""The 376 published features, straight from their definitions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

DIRECTIONAL = ["dx", "dy", "dz", "hx", "hy", "hz"]


def trailing_mean(values, length):
    padded = np.concatenate([np.zeros((length - 1, *values.shape[1:])), values])
    sums = sliding_window_view(padded, length, axis=0).sum(axis=-1)
    return (sums.T / np.minimum(np.arange(len(values)) + 1, length)).T


def stored(values):
    """Signals are kept in float32, with rounding noise taken for zero."""
    return np.where(np.abs(values) > 1e-9, values, 0).astype(np.float32).astype(np.float64)


def signals(xyz):
    a = xyz.astype(np.float64)
    g = trailing_mean(a, 500)
    d = a - g
    v = g * ((d * g).sum(axis=1) / (g * g).sum(axis=1))[:, None]
    h = d - v
    found = dict(zip(DIRECTIONAL, [*d.T, *h.T], strict=True))
    for name, vector in {"a": a, "d": d, "v": v, "h": h}.items():
        found[name] = np.linalg.norm(vector, axis=1)
    return {name: stored(values) for name, values in found.items()}


def shape(values):
    if len(values) == 0:
        return {"mean": 0, "std": 0, "skew": 0}
    mean = values.mean()
    std = values.std()
    skew = np.mean((values - mean) ** 3) / std**3 if std > 1e-6 else 0
    return {"mean": mean, "std": std, "skew": skew}


def statistics(values):
    if len(values) == 0:
        return shape(values) | {"p05": 0, "p95": 0}
    p05, p95 = np.percentile(values, [5, 95])
    return shape(values) | {"p05": p05, "p95": p95}


def bands(values):
    power = np.abs(np.fft.rfft(values - values.mean())) ** 2 / len(values)
    hz = np.arange(len(power)) * 100 / len(values)
    return {
        f"energy_{low}_{low + 5}hz": power[(hz >= low) & (hz < low + 5)].sum()
        for low in range(0, 50, 5)
    }


def peaks(smoothed):
    _, found = find_peaks(smoothed, height=-np.inf, width=10)
    lefts = np.ceil(found["left_ips"]).astype(int)
    rights = np.floor(found["right_ips"]).astype(int)
    spans = zip(lefts, rights, strict=True)
    traits = {
        "height": found["peak_heights"],
        "width": found["widths"],
        "width_height": found["width_heights"],
        "area": np.array([smoothed[left : right + 1].sum() for left, right in spans]),
    }
    described = {"count": len(found["widths"])}
    for trait, values in traits.items():
        described |= prefixed(trait, shape(values))
    return described


def prefixed(prefix, features):
    return {f"{prefix}_{name}": value for name, value in features.items()}


def window_features(plain, smoothed):
    row = {}
    for name, values in plain.items():
        own = statistics(values) | {"max_abs": np.abs(values).max()} | bands(values)
        if name in DIRECTIONAL:
            own |= prefixed("positive", statistics(values[values > 0]))
            own |= prefixed("negative", statistics(values[values < 0]))
            own |= prefixed("accel_peak", peaks(smoothed[name]))
            own |= prefixed("decel_peak", peaks(-smoothed[name]))
        row |= prefixed(name, own)
    return row


def features(xyz, window=500, hop=100):
    """A dict of features for each window of samples that are already on the 100 Hz grid."""
    plain = signals(xyz)
    smoothed = {
        name: trailing_mean(plain[name], 10).astype(np.float32).astype(float)
        for name in DIRECTIONAL
    }
    rows = []
    for end in range(window, len(xyz) + 1, hop):
        span = slice(end - window, end)
        rows.append(window_features(cut(plain, span), cut(smoothed, span)))
    return rows


def cut(by_name, span):
    return {name: values[span] for name, values in by_name.items()}
