"""The product's own payloads: binary frames, and JSON in seconds and m/s²."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import msgspec
import numpy as np

from streamer.core.limits import MAX_ACCELERATION
from streamer.core.samples import Array, Samples
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded, Decoder
from streamer.formats.payloads.start_times import StartTimes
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


class Frame(msgspec.Struct, gc=False):
    """A frame that has been checked. Many are far cheaper to decode at once than one by one."""

    t0: float
    rate: float
    scale: float | None  # the m/s² in one count of a compact frame
    count: int
    body: bytes

    def samples(self) -> Samples:
        return Samples(even_times(self.t0, self.rate, self.count), _axes([self]))


class FrameDecoder(Decoder):
    """The decoder of frames, which are in seconds and m/s² already."""

    def __init__(self, hints: Hints) -> None:
        self._start_times = StartTimes()

    def feed(self, content: Frame, now: float) -> Decoded:
        refusal = ""
        if self._start_times.in_doubt:
            refusal = self._start_times.refusal(content.t0, content.count / content.rate, now)
        return Decoded((content.samples(),), refusal=refusal, unit=SI.name)


def is_frame(payload: bytes) -> bool:
    return payload.startswith((MAGIC, COMPACT_MAGIC))


def parse_frame(payload: bytes) -> Frame:
    is_compact = payload.startswith(COMPACT_MAGIC)
    header, sample = (_COMPACT_HEADER, _COMPACT_SAMPLE) if is_compact else (_HEADER, _SAMPLE)
    count, spare = divmod(len(payload) - header.size, sample.itemsize)
    if spare or count < 0:
        raise _wrong_size(payload, header, sample)
    fields = header.unpack_from(payload)
    scale = fields[3] if is_compact else None
    if scale is not None and not 0 < scale <= MAX_ACCELERATION:
        raise StreamerError(f"its scale is {scale:g}: give the m/s² in one count")
    check_rate(fields[2])
    return Frame(fields[1], fields[2], scale, count, payload[header.size :])


def decode_frames(frames: Sequence[Frame]) -> Samples:
    """All of their samples, end to end."""
    offsets = [_offsets_of(frame.rate, frame.count) for frame in frames]
    t = np.array([frame.t0 for frame in frames]).repeat([frame.count for frame in frames])
    t += np.concatenate(offsets)
    alike = groupby(frames, key=lambda frame: frame.scale is None)
    axes = [_axes(list(group)) for _, group in alike]
    return Samples(t, axes[0] if len(axes) == 1 else np.concatenate(axes))


def _axes(frames: Sequence[Frame]) -> Array:
    """The frames are all plain, or all compact."""
    bodies = bytearray().join([frame.body for frame in frames])  # the kernels want it writable
    if frames[0].scale is None:
        return np.frombuffer(bodies, _SAMPLE)
    scales = np.array([frame.scale for frame in frames], np.float32)
    counts: Array = np.frombuffer(bodies, _COMPACT_SAMPLE)
    each = scales.repeat([3 * frame.count for frame in frames])
    return counts * each.reshape(counts.shape)


def _wrong_size(payload: bytes, header: struct.Struct, sample: np.dtype) -> StreamerError:
    return StreamerError(
        f"a frame has {header.size} bytes and then {sample.itemsize} a sample, "
        f"which {len(payload)} bytes are not"
    )


def check_rate(rate: float) -> None:
    if not 1e-6 < rate < 1e9:
        raise StreamerError(f"its rate is {rate:g}: give the samples a second")


def even_times(t0: float, rate: float, count: int) -> Array:
    """`rate` is the samples in one unit of `t0`."""
    return t0 + _offsets_of(rate, count)


def _offsets_of(rate: float, count: int) -> Array:
    return _cached_offsets(rate, count) if count <= MAX_CACHED_SAMPLES else _offsets(rate, count)


def _offsets(rate: float, count: int) -> Array:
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
