"""The product's own payloads: binary frames, and JSON in seconds and m/s²."""

import struct
from functools import lru_cache

import msgspec
import numpy as np

from streamer.core.limits import MAX_ACCELERATION
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded, Decoder
from streamer.formats.units.acceleration import SI

MAGIC = b"ACC1"
COMPACT_MAGIC = b"ACC2"
END_OF_TRACK = b'{"t":[],"x":[],"y":[],"z":[],"end":true}'
MAX_CACHED_SAMPLES = 4096
_HEADER = struct.Struct("<4sdf")
_SAMPLE = np.dtype(("<f4", 3))
_COMPACT_HEADER = struct.Struct("<4sdff")
_COMPACT_SAMPLE = np.dtype(("<i2", 3))
_MOST_COUNTS = 32767
_USUAL_SCALE = 0.005  # m/s² in one count, which reaches 16 g


class FrameDecoder(Decoder):
    """The decoder of frames, which are in seconds and m/s² already."""

    def __init__(self, hints: Hints) -> None:
        pass

    def feed(self, content: Samples, now: float) -> Decoded:
        return Decoded((content,), unit=SI.name)


def is_frame(payload: bytes) -> bool:
    return payload.startswith(MAGIC)


def decode_frame(payload: bytes) -> Samples:
    count, spare = divmod(len(payload) - _HEADER.size, _SAMPLE.itemsize)
    if spare or count < 0:
        raise _wrong_size(payload, _HEADER, _SAMPLE)
    _, t0, rate = _HEADER.unpack_from(payload)
    xyz = np.frombuffer(payload, _SAMPLE, count, _HEADER.size)
    return Samples(even_times(t0, rate, count), xyz)


def is_compact_frame(payload: bytes) -> bool:
    return payload.startswith(COMPACT_MAGIC)


def decode_compact_frame(payload: bytes) -> Samples:
    count, spare = divmod(len(payload) - _COMPACT_HEADER.size, _COMPACT_SAMPLE.itemsize)
    if spare or count < 0:
        raise _wrong_size(payload, _COMPACT_HEADER, _COMPACT_SAMPLE)
    _, t0, rate, scale = _COMPACT_HEADER.unpack_from(payload)
    if not 0 < scale <= MAX_ACCELERATION:
        raise StreamerError(f"its scale is {scale:g}: give the m/s² in one count")
    xyz = np.frombuffer(payload, _COMPACT_SAMPLE, count, _COMPACT_HEADER.size).astype(np.float32)
    xyz *= scale
    return Samples(even_times(t0, rate, count), xyz)


def _wrong_size(payload: bytes, header: struct.Struct, sample: np.dtype) -> StreamerError:
    return StreamerError(
        f"a frame has {header.size} bytes and then {sample.itemsize} a sample, "
        f"which {len(payload)} bytes are not"
    )


def check_rate(rate: float) -> None:
    if not 1e-6 < rate < 1e9:
        raise StreamerError(f"its rate is {rate:g}: give the samples a second")


def even_times(t0: float, rate: float, count: int) -> Array:
    if count <= MAX_CACHED_SAMPLES:
        return t0 + _cached_offsets(rate, count)
    return t0 + _offsets(rate, count)


def _offsets(rate: float, count: int) -> Array:
    check_rate(rate)
    return np.arange(count) / rate


_cached_offsets = lru_cache(maxsize=256)(_offsets)


def encode_frame(t0: float, rate: float, xyz: Array) -> bytes:
    return _HEADER.pack(MAGIC, t0, rate) + xyz.astype("<f4").tobytes()


def encode_compact_frame(t0: float, rate: float, xyz: Array, scale: float = _USUAL_SCALE) -> bytes:
    """The values must be finite. One beyond the scale's reach is clipped, as a sensor would."""
    counts = np.rint(xyz / scale).clip(-_MOST_COUNTS, _MOST_COUNTS).astype("<i2")
    return _COMPACT_HEADER.pack(COMPACT_MAGIC, t0, rate, scale) + counts.tobytes()


def encode_json(samples: Samples) -> bytes:
    axes = dict(zip("xyz", samples.xyz.T.tolist(), strict=True))
    return msgspec.json.encode({"t": samples.t.tolist(), **axes, "time_unit": "s", "unit": "m/s2"})


def encode(samples: Samples) -> bytes:
    """A frame if that keeps the times, and otherwise JSON."""
    t = samples.t
    span = t[-1] - t[0]
    rate = round((len(t) - 1) / span) if span > 1e-3 else 0
    if rate and np.abs(even_times(t[0], rate, len(t)) - t).max() < 1e-9:
        return encode_frame(t[0], rate, samples.xyz)
    return encode_json(samples)
