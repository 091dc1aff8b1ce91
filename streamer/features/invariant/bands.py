"""Band-energy features of an upright window's spectra."""

import math

import numpy as np

from streamer.core.jit import Record, vector_kernel
from streamer.core.samples import Array
from streamer.features.invariant.names import BAND_EDGES, FFT_LENGTH, LINE_EDGES

BIN_FLOOR = 1e-6  # (m/s²)² a bin and axis, which hides the phone's own noise
BOUNCE = 2, 21  # bins: 0.4 to 4 Hz, a vehicle's suspension or a gait
GAIT = 5, 20  # 1 to 4 Hz


@vector_kernel
def describe_bands(spectra: Array, log_hz: Array, power: Array, out: Record) -> float:
    """`spectra` holds each axis's real and imaginary parts in turn. Returns how much it looks like walking."""
    fine = (spectra.shape[1] - 2) // FFT_LENGTH  # a longer window has this many bins to one
    up, across, along, floor = spectra[0], spectra[1], spectra[2], BIN_FLOOR / fine
    vertical, horizontal = power[0], power[1]
    for i in range(fine * BAND_EDGES[-1]):
        vertical[i] = np.float64(up[2 * i]) ** 2 + np.float64(up[2 * i + 1]) ** 2 + floor
    for i in range(fine * BAND_EDGES[-1]):
        first = np.float64(across[2 * i]) ** 2 + np.float64(across[2 * i + 1]) ** 2
        horizontal[i] = (
            first + np.float64(along[2 * i]) ** 2 + np.float64(along[2 * i + 1]) ** 2 + 2 * floor
        )
    bands, lines = len(BAND_EDGES) - 1, len(LINE_EDGES) - 1
    for way in range(2):
        total = _sums(power[way, fine * BAND_EDGES[0] : fine * BAND_EDGES[-1]])[0]
        out.power[way] = math.log(total)
        for band in range(bands):
            share = (
                _sums(power[way, fine * BAND_EDGES[band] : fine * BAND_EDGES[band + 1]])[0] / total
            )
            out.shares[way * bands + band] = math.log(np.float32(share))
        for band in range(lines):  # 0 for a flat band, and large for one sharp line
            bins = power[way, fine * LINE_EDGES[band] : fine * LINE_EDGES[band + 1]]
            plain, squared = _sums(bins)
            out.lines[way * lines + band] = math.log(len(bins) * squared / (plain * plain))
    low, high = fine * BOUNCE[0], fine * BOUNCE[1]
    out.bounce[0], out.bounce[1] = _centre_and_width(vertical[low:high], log_hz[low:high])
    gait = _sums(vertical[fine * GAIT[0] : fine * GAIT[1]])[0]
    strong = min(max(math.log(gait / 0.49) / math.log(4), 0.0), 1.0)
    dominant = min(max((gait / math.exp(out.power[0]) - 0.15) / 0.2, 0.0), 1.0)
    return strong * dominant


@vector_kernel
def _sums(values: Array) -> tuple[float, float]:
    plain = squared = 0.0
    for i in range(len(values)):
        plain, squared = plain + values[i], squared + values[i] * values[i]
    return plain, squared


@vector_kernel
def _centre_and_width(power: Array, log_hz: Array) -> tuple[float, float]:
    weights = first = second = 0.0
    for i in range(len(power)):
        weight = power[i] * power[i]
        weights, first, second = (
            weights + weight,
            first + weight * log_hz[i],
            second + weight * log_hz[i] ** 2,
        )
    centre = first / weights
    return centre, math.sqrt(second / weights - centre * centre + 1e-3)
