"""interim"""

import msgspec, numpy as np
from streamer.core.jit import kernel


class Smoothing(msgspec.Struct, frozen=True):
    stay: float = 0.99


DECISION = np.dtype(
    [
        ("row", "i8"),
        ("t", "f8"),
        ("mode", "i8"),
        ("confidence", "f8"),
        ("family", "i8"),
        ("family_confidence", "f8"),
        ("raw", "i8"),
    ]
)


class Smoother:
    def __init__(self, s, tax, w, cap):
        self.f = tax.family_index

    def smooth(self, windows, ev):
        d = np.zeros(len(ev), DECISION)
        p = np.zeros(ev.shape)
        _s(windows, ev, self.f, d, p)
        return d, p


@kernel
def _s(w, ev, f, d, p):
    for i in range(len(w)):
        b = 0
        for m in range(ev.shape[1]):
            p[i, m] = np.rint(ev[i, m] * 1e4) / 1e4
            if ev[i, m] > ev[i, b]:
                b = m
        o = d[i]
        o.row = w[i].row
        o.t = np.rint(w[i].t * 1e6) / 1e6
        o.mode = b
        o.raw = b
        o.confidence = p[i, b]
        o.family = f[b]
        o.family_confidence = p[i, b]
