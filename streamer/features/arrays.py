"""What NumPy would do for an array, in a form that is fast inside a kernel."""

import numpy as np

from streamer.core.jit import kernel
from streamer.core.samples import Array

at = np.uint64  # an unsigned index spares numba its check for a negative one


@kernel
def copy(source: Array, target: Array) -> None:
    """Into the start of `target`."""
    for i in range(len(source)):
        target[i] = source[i]
