"""The rotation-free features, in plain float64 NumPy."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# After decimation.
RATE = 50
WINDOW = 250
HOP = 50
NFFT = 256
HALFBAND = np.array([-1, 0, 9, 16, 9, 0, -1]) / 32
TAPER = np.hanning(WINDOW + 2)[1:-1]
TAPER /= np.sqrt((TAPER**2).sum() * NFFT / 2)  # so that the bins' powers sum to the variance
HZ = np.arange(NFFT // 2 + 1) * RATE / NFFT
# Bands are half-open ranges of FFT bins.
EDGES = [1, 3, 5, 7, 9, 12, 15, 20, 26, 33, 41, 51, 64, 77, 92, 113]  # 0.2 to 22 Hz
LINE_BANDS = {"low": (5, 15), "mid": (15, 41), "high": (41, 113)}  # 1, 3, 8, 22 Hz
BOUNCE = slice(2, 21)  # 0.4-4 Hz: a vehicle's suspension, a gait
GAIT = slice(5, 20)  # 1-4 Hz
BIN_FLOOR = 1e-6  # (m/s²)² a bin and axis: hides the phone's own noise
VAR_FLOOR = 1e-4  # (m/s²)² an axis
MEMORY = 40  # hops
G = 9.81


def decimate(xyz):
    """100 Hz to 50 Hz. Output k ends on input 2k + 1; the first sample stands in for the past."""
    padded = np.concatenate([np.repeat(xyz[:1], 6, axis=0), xyz])
    return sliding_window_view(padded, 7, axis=0)[1::2] @ HALFBAND


def norm(vectors):
    return np.sqrt((vectors**2).sum(axis=1))


def unit(vectors):
    return vectors / np.maximum(norm(vectors), 1e-3)[:, None]


def split(vectors, up):
    """The squared vertical and horizontal sizes of (windows, 3, n) vectors, real or complex."""
    along = (vectors * up[:, :, None]).sum(axis=1)
    across = vectors - up[:, :, None] * along[:, None]
    return abs(along) ** 2, (abs(across) ** 2).sum(axis=1)


def window_features(w):
    """For (windows, 3, 250) samples: the stateless features, the mean vectors and `walking`."""
    gravity = w.mean(axis=2)
    up = unit(gravity)
    dynamic = w - gravity[:, :, None]
    vertical, horizontal = split(np.fft.rfft(dynamic * TAPER, NFFT), up)
    vertical += BIN_FLOOR
    horizontal += 2 * BIN_FLOOR
    f = band_features(vertical, horizontal)
    f |= magnitude_features(norm(w))
    f |= second_features(dynamic, gravity)
    return f, gravity, walking_score(vertical, f["vertical_power"])


def band_features(vertical, horizontal):
    f = {}
    for axis, power in ("vertical", vertical), ("horizontal", horizontal):
        total = power[:, EDGES[0] : EDGES[-1]].sum(axis=1)
        f[f"{axis}_power"] = np.log(total)
        for a, b in pairwise(EDGES):
            f[f"{axis}_share_{HZ[a]:.1f}_{HZ[b]:.1f}hz"] = np.log(power[:, a:b].sum(axis=1) / total)
        for band, (a, b) in LINE_BANDS.items():  # 0 for a flat band, large for one sharp line
            p = power[:, a:b]
            f[f"{axis}_lines_{band}"] = np.log((p**2).mean(axis=1) / p.mean(axis=1) ** 2)
    weight = vertical[:, BOUNCE] ** 2
    weight /= weight.sum(axis=1, keepdims=True)
    log_hz = np.log(HZ[BOUNCE])
    centre = weight @ log_hz
    f["bounce_frequency"] = centre
    f["bounce_width"] = np.sqrt((weight * (log_hz - centre[:, None]) ** 2).sum(axis=1) + 1e-3)
    return f


def magnitude_features(magnitude):
    f = {}
    magnitude = magnitude - magnitude.mean(axis=1, keepdims=True)
    square = magnitude**2
    variance = square.mean(axis=1) + VAR_FLOOR
    std = np.sqrt(variance)
    f["magnitude_std"] = np.log(std)
    f["magnitude_skewness"] = np.arcsinh((square * magnitude).mean(axis=1) / (variance * std))
    f["magnitude_kurtosis"] = np.log(1 + (square**2).mean(axis=1) / variance**2)
    tenths = magnitude.reshape(-1, 50, 5).mean(axis=2) / std[:, None]
    return f | peak_features(tenths)


def second_features(dynamic, gravity):
    """How loud each of the five seconds is about its own mean, and how the means move."""
    f = {}
    up = unit(gravity)
    seconds = dynamic.reshape(len(dynamic), 3, 5, RATE)
    means = seconds.mean(axis=3)
    squares = split((seconds - means[..., None]).reshape(dynamic.shape), up)
    for axis, axes, square in zip(("vertical", "horizontal"), (1, 2), squares, strict=True):
        level = np.log(square.reshape(-1, 5, RATE).mean(axis=2) + axes * VAR_FLOOR) / 2
        f[f"{axis}_second_quietest"] = level.min(axis=1)
        f[f"{axis}_second_range"] = level.max(axis=1) - level.min(axis=1)
        f[f"{axis}_second_mean"] = level.mean(axis=1)
        f[f"{axis}_second_latest"] = level[:, 4]
        f[f"{axis}_second_rise"] = level[:, 4] - level.mean(axis=1)
    for lag in 1, 2, 4:
        change = split(means[:, :, 4:] - means[:, :, 4 - lag, None], up)[1][:, 0]
        f[f"horizontal_change_{lag}s"] = np.log(np.sqrt(change) + 0.02)
    size = norm(means + gravity[:, :, None])
    f["magnitude_change_1s"] = np.log(abs(size[:, 4] - size[:, 3]) + 0.003)
    return f


def peak_features(tenths):
    """Peaks and troughs of the magnitude's 0.1 s means, in standard deviations.

    A peak counts in full once it is 0.2 above both neighbours and 0.5 high, and in part below that.
    """
    f = {}
    for kind, s in ("peak", tenths), ("trough", -tenths):
        height = s[:, 1:-1]
        rise = height - np.maximum(s[:, :-2], s[:, 2:])
        counts = np.clip(rise / 0.2, 0, 1) * np.clip(height / 0.5, 0, 1)
        f[f"{kind}_count"] = counts.sum(axis=1)
        f[f"{kind}_height"] = (counts * height).sum(axis=1) / (counts.sum(axis=1) + 0.5)
        f[f"{kind}_highest"] = s.max(axis=1)
    return f


def walking_score(vertical, log_power):
    """1 when the gait band is both strong (RMS 0.7 to 1.4 m/s²) and dominant (15 to 35%)."""
    gait = vertical[:, GAIT].sum(axis=1)
    strong = np.clip(np.log(gait / 0.49) / np.log(4), 0, 1)
    dominant = np.clip((gait / np.exp(log_power) - 0.15) / 0.2, 0, 1)
    return strong * dominant


AVERAGED = [
    *(f"{axis}_{name}" for axis in ("vertical", "horizontal") for name in (
        "power", "lines_low", "lines_mid", "lines_high", "second_quietest", "second_range")),
    "bounce_frequency", "bounce_width", "magnitude_change_1s",
    "horizontal_change_1s", "horizontal_change_2s", "horizontal_change_4s",
]  # fmt: skip


def running_count(walking):
    """How many hops the running means hold: 1 while walking, then rising towards MEMORY."""
    out = np.empty(len(walking))
    count = 0.0
    for i in range(len(walking)):
        count = count * (1 - walking[i]) * (1 - 1 / MEMORY) + 1
        out[i] = count
    return out


def running_mean(rows, count):
    out = np.empty_like(rows)
    mean = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        mean = mean + (rows[i] - mean) / count[i]
        out[i] = mean
    return out


def history_features(f, gravity, walking):
    """What has happened since the last walk, with a memory of about 40 s."""
    count = running_count(walking)
    h = {"history_length": np.log(count)}
    averages = running_mean(np.column_stack([f[name] for name in AVERAGED]), count)
    h.update({f"{name}_average": column for name, column in zip(AVERAGED, averages.T, strict=True)})

    # Braking and turning a phone both swing the mean vector sideways, but only braking
    # lengthens it, by sideways² / 2g. Compare that expected stretch with the observed one.
    size = norm(gravity)
    slow = running_mean(np.column_stack([gravity, size]), count)
    sideways2 = split((gravity - slow[:, :3])[:, :, None], unit(slow[:, :3]))[1][:, 0]
    expected = np.minimum(sideways2 / (2 * G), 0.3)
    observed = np.clip(size - slow[:, 3], -0.3, 0.3)
    products = np.column_stack([expected**2, observed**2, expected * observed])
    ee, oo, eo = running_mean(products, count).T
    ee = ee + 1e-5
    oo = oo + 1e-5
    h["stretch_expected"] = np.log(expected + 1e-4)
    h["stretch_observed"] = np.arcsinh(observed / 0.01)
    h["stretch_expected_power"] = np.log(ee)
    h["stretch_observed_power"] = np.log(oo)
    h["stretch_correlation"] = eo / np.sqrt(ee * oo)
    return h


def features(segments):
    """A column for each feature, over a track given as its segments of 100 Hz samples."""
    windows = []
    for segment in segments:
        decimated = decimate(segment.astype(float))
        windows.append(sliding_window_view(decimated, WINDOW, axis=0)[::HOP])
    f, gravity, walking = window_features(np.concatenate(windows))
    return f | history_features(f, gravity, walking)
