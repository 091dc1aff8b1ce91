"""Label messages: the true mode, from a moment on."""

import msgspec

from streamer.errors import StreamerError

MAX_LABEL_BYTES = 1024
MAX_MODE_LENGTH = 64


class _LabelMessage(msgspec.Struct, omit_defaults=True):
    mode: str | None
    t: float | None = None


def parse_label(payload: bytes) -> tuple[str, float | None]:
    """The mode, which is "" to end a label, and its start if one is given."""
    try:
        label = msgspec.json.decode(payload[:MAX_LABEL_BYTES], type=_LabelMessage)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(f'a label looks like {{"mode": "bus", "t": 17.0}} ({error})') from None
    mode = (label.mode or "").strip().lower()
    if len(mode) > MAX_MODE_LENGTH or not mode.isprintable():
        raise StreamerError(
            f"a label's mode is printable text of at most {MAX_MODE_LENGTH} characters"
        )
    return mode, label.t


def encode_label(mode: str, t: float | None = None) -> bytes:
    return msgspec.json.encode(_LabelMessage(mode or None, t))
