"""The product's own payloads: JSON columns, and binary frames."""

import struct

import msgspec
import numpy as np

from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError

MAGIC = b"ACC1"
_HEADER = struct.Struct("<4sdf")
_SAMPLE = np.dtype(("<f4", 3))
_COUNTING = np.arange(4096.0)
END_OF_TRIP = b'{"t":[],"x":[],"y":[],"z":[],"end":true}'


class Columns(msgspec.Struct, omit_defaults=True, gc=False):
    x: list[float]
    y: list[float]
    z: list[float]
    t: list[float] | None = None
    t0: float | None = None
    rate: float | None = None
    end: bool = False


_decode_columns = msgspec.json.Decoder(Columns).decode


def decode(payload: bytes) -> tuple[Samples, bool]:
    """The samples, and whether the trip ends with them."""
    if payload[:4] == MAGIC:
        return _decode_frame(payload), False
    try:
        columns = _decode_columns(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(f"neither an ACC1 frame nor JSON with t, x, y and z ({error})") from None
    count = len(columns.x)
    if columns.t is not None:
        t = np.array(columns.t)
    elif columns.t0 is not None and columns.rate is not None:
        t = _even_times(columns.t0, columns.rate, count)
    else:
        raise StreamerError("it has no times: give t, or t0 and rate")
    if not count == len(t) == len(columns.y) == len(columns.z):
        raise StreamerError("t, x, y and z differ in length")
    with np.errstate(over="ignore"):
        xyz = np.array(columns.x + columns.y + columns.z, np.float32).reshape(3, count).T
    return Samples(t, xyz), columns.end


def _decode_frame(payload: bytes) -> Samples:
    count, spare = divmod(len(payload) - _HEADER.size, _SAMPLE.itemsize)
    if spare or count < 0:
        raise StreamerError(f"a frame has 16 bytes and then 12 a sample, which {len(payload)} bytes are not")
    _, t0, rate = _HEADER.unpack_from(payload)
    return Samples(_even_times(t0, rate, count), np.frombuffer(payload, _SAMPLE, count, _HEADER.size))


def _even_times(t0: float, rate: float, count: int) -> Array:
    if not 1e-6 < rate < 1e9:
        raise StreamerError(f"its rate is {rate:g}: give the samples a second")
    return t0 + (_COUNTING[:count] if count <= len(_COUNTING) else np.arange(count)) / rate


def encode_frame(t0: float, rate: float, xyz: Array) -> bytes:
    return _HEADER.pack(MAGIC, t0, rate) + xyz.astype("<f4").tobytes()


def encode_json(samples: Samples) -> bytes:
    return msgspec.json.encode(Columns(*samples.xyz.T.tolist(), samples.t.tolist()))


def encode(samples: Samples) -> bytes:
    """A frame if that keeps the times, and otherwise JSON."""
    t = samples.t
    span = t[-1] - t[0]
    rate = round((len(t) - 1) / span) if span > 1e-3 else 0
    if rate and np.abs(_even_times(t[0], rate, len(t)) - t).max() < 1e-9:
        return encode_frame(t[0], rate, samples.xyz)
    return encode_json(samples)
