"""Label messages: the true mode, from a moment on or for a span of time."""

import msgspec

from streamer.errors import StreamerError
from streamer.formats.payloads.stamps import FINER_UNITS, unit_since_1970
from streamer.formats.wallclock import is_utc

MAX_LABEL_BYTES = 1024
MAX_MODE_LENGTH = 64
MAX_TICKS = 2.0**64  # no clock counts further, in any unit
_EXAMPLE = 'a label looks like {"mode": "bus", "t": 17.0}'


class LabelMessage(msgspec.Struct, frozen=True):
    """A label. `t` and `until` are in the device's own time and unit."""

    mode: str  # "" for none
    t: float | None = None
    until: float | None = None
    utc: float | None = None
    until_utc: float | None = None
    end: bool = False


class _SentLabel(msgspec.Struct, omit_defaults=True):
    mode: str | msgspec.UnsetType | None = msgspec.UNSET
    t: float | None = None
    until: float | None = None
    utc: float | None = None
    until_utc: float | None = None
    end: bool = False


def parse_label(payload: bytes) -> LabelMessage:
    try:
        sent = msgspec.json.decode(payload[:MAX_LABEL_BYTES], type=_SentLabel)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(f"{_EXAMPLE} ({error})") from None
    _check_times(sent)
    return LabelMessage(_mode_of(sent), sent.t, sent.until, sent.utc, sent.until_utc, sent.end)


def encode_label(mode: str, t: float | None = None) -> bytes:
    return msgspec.json.encode(_SentLabel(mode or None, t))


def _mode_of(sent: _SentLabel) -> str:
    if sent.end:
        return ""
    if sent.mode is msgspec.UNSET:
        raise StreamerError(f"{_EXAMPLE}: give a mode, or null to end a label")
    mode = (sent.mode or "").strip().lower()
    if len(mode) > MAX_MODE_LENGTH or not mode.isprintable():
        raise StreamerError(
            f"a label's mode is printable text of at most {MAX_MODE_LENGTH} characters"
        )
    return mode


def _check_times(sent: _SentLabel) -> None:
    if sent.t is not None and sent.utc is not None:
        raise StreamerError("a label has one start: give t or utc, not both")
    if sent.until is not None and sent.until_utc is not None:
        raise StreamerError("a label has one end: give until or until_utc, not both")
    _check_ticks("t", sent.t)
    _check_ticks("until", sent.until)
    _check_utc("utc", sent.utc)
    _check_utc("until_utc", sent.until_utc)
    for start, end in (sent.t, sent.until), (sent.utc, sent.until_utc):
        if start is not None and end is not None and end < start:
            raise StreamerError(
                f"the label ends ({end:.15g}) before it starts ({start:.15g}): give a later end"
            )


def _check_ticks(name: str, ticks: float | None) -> None:
    if ticks is not None and not abs(ticks) <= MAX_TICKS:
        raise StreamerError(f"the label's {name} is {ticks:g}: give a time on the device's clock")


def _check_utc(name: str, utc: float | None) -> None:
    if utc is None or is_utc(utc):
        return
    found = f"the label's {name} is {utc:.15g}"
    if unit := unit_since_1970(utc):
        found += f", which looks like {FINER_UNITS[unit]}"
    raise StreamerError(f"{found}: give seconds since 1970")
