"""Carries a learner over from the model that 0.1.0 shipped to the one that is shipped now.

A learner holds components of the features, which mean something only in the basis that made them.
So it keeps that basis, and with it every weight and row, and goes on on top of the new model.
"""

from functools import cache
from pathlib import Path

import msgspec

from streamer.model.description import Basis

OLD_MODEL_DIGEST = "dd8d2ab4fb135e0d"


@cache
def old_basis() -> Basis:
    """Its features and modes are those of the shipped model."""
    text = Path(__file__).with_name("basis-0.1.0.json").read_bytes()
    return msgspec.json.decode(text, type=Basis)
