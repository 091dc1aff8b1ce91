"""The Fourier transform, as the kernels read it. NumPy's spares the slow import of SciPy's."""

import numpy as np

from streamer.core.samples import Array


def spectra_of(signals: Array) -> Array:
    """Along the last axis, divided by its length, with real and imaginary parts in turn.

    >>> spectra_of(np.array([3, 1, 3, 1], np.float32)).tolist()
    [2.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """
    # With no `norm`, NumPy works in double precision, which takes twice as long.
    return np.fft.rfft(signals, norm="forward").view(np.float32)
