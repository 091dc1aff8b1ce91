"""One colour and one letter for each mode, wherever it is drawn."""

import zlib

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = {
    "still": "#999999",
    "walk": "#009E73",
    "run": "#D55E00",
    "bike": "#F0E442",
    "car": "#56B4E9",
    "bus": "#E69F00",
    "train": "#CC79A7",
}
_OTHERS = ("#0072B2", "#8C6BB1", "#A6761D", "#66A61E", "#E7298A", "#1B9E9E")
_LETTERS = {"still": "·", "bike": "b", "bus": "B", "car": "C", "train": "T"}


def colour(mode: str) -> str:
    if mode in COLOURS:
        return COLOURS[mode]
    return _OTHERS[zlib.crc32(mode.encode()) % len(_OTHERS)]


def letter(mode: str) -> str:
    if mode in _LETTERS:
        return _LETTERS[mode]
    initial = mode[:1]
    return initial if initial.isalnum() else "?"
