"""Saves devices' rows of the engine's arrays as bytes, and loads them into any row."""

import hashlib
from collections.abc import Sequence

import numpy as np

from streamer.core.samples import Array

SIGNATURE_BYTES = 8


class Memory:
    """Some arrays with a row for each device.

    Saved rows are only of use with the same model and kernels, so each begins with a signature.
    """

    def __init__(self, arrays: Sequence[Array], version: str) -> None:
        self._arrays = arrays
        fields = [(f"f{place}", one.dtype, one.shape[1:]) for place, one in enumerate(arrays)]
        self._layout = np.dtype([("signature", f"V{SIGNATURE_BYTES}"), *fields])
        self._signature = hashlib.sha256(f"{version}{fields}".encode()).digest()[:SIGNATURE_BYTES]
        self.size = self._layout.itemsize

    def save(self, rows: Array) -> list[bytes]:
        saved = np.zeros(len(rows), self._layout)
        saved["signature"] = self._signature
        for place, array in enumerate(self._arrays):
            saved[f"f{place}"] = array[rows]
        return saved.view(f"V{self.size}").tolist()

    def load(self, row: int, saved: bytes | None) -> bool:
        """False, with nothing changed, if it was saved by another model or version."""
        if saved is None or len(saved) < self.size or not saved.startswith(self._signature):
            return False
        record = np.frombuffer(saved, self._layout, count=1)
        for place, array in enumerate(self._arrays):
            array[row] = record[f"f{place}"][0]
        return True

    def clear(self, row: int) -> None:
        for array in self._arrays:
            array[row] = 0
