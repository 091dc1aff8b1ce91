"""A signal's energy in ten bands of 5 Hz."""

import numpy as np
from scipy.fft import rfft

from streamer.core.jit import vector_kernel
from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array

BAND_HZ = 5
BANDS = 10


def band_energies(windows: Array) -> Array:
    """The energies of (windows, signals, samples), as (windows, signals, BANDS)."""
    centred = np.empty_like(windows)
    _centre(windows, centred)
    out = np.empty((*windows.shape[:2], BANDS), np.float32)
    spectra = rfft(centred, overwrite_x=True).view(np.float32)
    _sum_bands(spectra, windows.shape[2], out)
    return out


@vector_kernel
def _centre(windows: Array, out: Array) -> None:
    for window in range(len(windows)):
        for signal in range(windows.shape[1]):
            values = windows[window, signal]
            centred = out[window, signal]
            total = 0.0
            for i in range(len(values)):
                total += values[i]
            mean = total / len(values)
            for i in range(len(values)):
                centred[i] = values[i] - mean


@vector_kernel
def _sum_bands(spectra: Array, length: int, out: Array) -> None:
    """`spectra` holds real and imaginary parts in turn."""
    for window in range(len(out)):
        for signal in range(out.shape[1]):
            start = 0
            for band in range(BANDS):
                edge_hz = (band + 1) * BAND_HZ
                # Rounded up, to the first bin at or past the edge.
                end = (edge_hz * length + GRID_HZ - 1) // GRID_HZ
                parts = spectra[window, signal, 2 * start : 2 * end]
                energy = np.float32(0)
                for i in range(len(parts)):
                    energy += parts[i] * parts[i]
                out[window, signal, band] = energy / length
                start = end
