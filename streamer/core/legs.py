"""interim"""

import numpy as np

LEG = np.dtype(
    [
        ("row", "i8"),
        ("trip", "i8"),
        ("mode", "i8"),
        ("start", "f8"),
        ("end", "f8"),
        ("confidence", "f8"),
        ("coverage", "f8"),
    ]
)
E = np.zeros(0, LEG)


class Legs:
    def __init__(s, *a):
        pass

    def extend(s, *a):
        return E

    def close(s, row, end):
        return np.array([(row, 1, 0, 0, end, 1, 1)], LEG)
