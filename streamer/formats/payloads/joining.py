"""Makes one batch of the samples in several items or messages."""

from itertools import groupby
from typing import Any

import numpy as np
from msgspec.structs import replace

from streamer.errors import StreamerError
from streamer.formats.payloads.readings import (
    Content,
    OtherSensor,
    Reading,
    Readings,
    Source,
    readings_of,
)
from streamer.formats.payloads.sources import difference

UNLIKE = "each item in its list must be one sample, with the same fields"


def joined(found: list[Content], before: Source = ()) -> Readings | OtherSensor | None:
    """The acceleration among several items as one batch. It must be one device's.

    `before` is the source of earlier samples. A field that differs in every item only counts them.
    """
    samples = [one for one in found if isinstance(one, Reading | Readings)]
    samples = [one for one in samples if not one.stated.linear] or samples
    if not samples:
        return next((one for one in found if type(one) is OtherSensor), None)
    sources = list(dict.fromkeys(one.source for one in samples))
    only_counts = len(sources) == len(samples) > 2
    for source in () if only_counts else sources:
        if mixture := difference(before or sources[0], source):
            raise StreamerError(mixture)
    parts: list[Readings] = []
    for kind, run in groupby(samples, type):
        alike: list[Any] = list(run)
        parts += [_from_singles(alike)] if kind is Reading else alike
    ticks = [part.ticks for part in parts if part.ticks is not None]
    if 0 < len(ticks) < len(parts):
        raise StreamerError(UNLIKE)
    return replace(
        parts[0],
        ticks=np.concatenate(ticks) if ticks else None,
        xyz=np.concatenate([part.xyz for part in parts]),
        invalid=sum(part.invalid for part in parts),
        end=parts[-1].end,
        source=samples[0].source,
    )


def _from_singles(singles: list[Reading]) -> Readings:
    rows = [single.values for single in singles]
    if len(set(map(len, rows))) > 1:
        raise StreamerError(UNLIKE)
    return readings_of(list(zip(*rows, strict=True)), singles[0].stated)
