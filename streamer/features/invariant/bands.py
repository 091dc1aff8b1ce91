"""Band-energy features of an upright window's spectra."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.names import (
    BAND_EDGES,
    FFT_LENGTH,
    HORIZONTAL,
    LINE_EDGES,
    VERTICAL,
)

BIN_FLOOR = 1e-6  # (m/s²)² a bin and axis, which hides the phone's own noise
BOUNCE = 2, 21  # bins: 0.4 to 4 Hz, a vehicle's suspension or a gait
GAIT = 5, 20  # 1 to 4 Hz
BANDS = len(BAND_EDGES) - 1
LINES = len(LINE_EDGES) - 1
# A gait counts from the lower bound, and in full once it is this much above.
GAIT_POWER = 0.49  # (m/s²)²
GAIT_POWER_RATIO = 4
GAIT_SHARE = 0.15  # of the vertical power
GAIT_SHARE_RANGE = 0.2


@vector_kernel
def describe_bands(spectra: Array, log_hz: Array, power: Array, out: Record) -> float:
    """Fill the band features. Returns how much the window looks like walking, from 0 to 1.

    `spectra` holds each axis's real and imaginary parts in turn. `power` is scratch space.
    """
    fine = (spectra.shape[1] - 2) // FFT_LENGTH  # a longer window has this many bins to one
    vertical = power[VERTICAL]
    _fill_power(spectra, fine, vertical, power[HORIZONTAL])
    for direction in range(2):
        _describe_direction(power[direction], direction, fine, out)
    low = fine * BOUNCE[0]
    high = fine * BOUNCE[1]
    out.bounce[0], out.bounce[1] = _centre_and_width(vertical[low:high], log_hz[low:high])
    gait, _ = _sums(vertical[fine * GAIT[0] : fine * GAIT[1]])
    strong = math.log(gait / GAIT_POWER) / math.log(GAIT_POWER_RATIO)
    dominant = (gait / math.exp(out.power[VERTICAL]) - GAIT_SHARE) / GAIT_SHARE_RANGE
    return min(max(strong, 0.0), 1.0) * min(max(dominant, 0.0), 1.0)


@vector_kernel
def _fill_power(spectra: Array, fine: int, vertical: Array, horizontal: Array) -> None:
    up = spectra[0]
    across = spectra[1]
    along = spectra[2]
    floor = BIN_FLOOR / fine
    for i in range(fine * BAND_EDGES[-1]):
        vertical[i] = np.float64(up[2 * i]) ** 2 + np.float64(up[2 * i + 1]) ** 2 + floor
    for i in range(fine * BAND_EDGES[-1]):
        total = np.float64(across[2 * i]) ** 2 + np.float64(across[2 * i + 1]) ** 2
        total += np.float64(along[2 * i]) ** 2
        total += np.float64(along[2 * i + 1]) ** 2
        horizontal[i] = total + 2 * floor


@vector_kernel
def _describe_direction(power: Array, direction: int, fine: int, out: Record) -> None:
    total, _ = _sums(power[fine * BAND_EDGES[0] : fine * BAND_EDGES[-1]])
    out.power[direction] = math.log(total)
    for band in range(BANDS):
        in_band, _ = _sums(power[fine * BAND_EDGES[band] : fine * BAND_EDGES[band + 1]])
        out.shares[direction * BANDS + band] = math.log(np.float32(in_band / total))
    for band in range(LINES):
        bins = power[fine * LINE_EDGES[band] : fine * LINE_EDGES[band + 1]]
        plain, squared = _sums(bins)
        # 0 for a flat band, and large for one sharp line.
        out.lines[direction * LINES + band] = math.log(len(bins) * squared / (plain * plain))


@vector_kernel
def _sums(values: Array) -> tuple[float, float]:
    """Of the values, and of their squares."""
    plain = 0.0
    squared = 0.0
    for i in range(len(values)):
        plain += values[i]
        squared += values[i] * values[i]
    return plain, squared


@vector_kernel
def _centre_and_width(power: Array, log_hz: Array) -> tuple[float, float]:
    """The mean and the spread of the log frequency, weighted by squared power."""
    weights = 0.0
    first = 0.0
    second = 0.0
    for i in range(len(power)):
        weight = power[i] * power[i]
        weights += weight
        first += weight * log_hz[i]
        second += weight * log_hz[i] ** 2
    centre = first / weights
    return centre, math.sqrt(second / weights - centre * centre + 1e-3)
