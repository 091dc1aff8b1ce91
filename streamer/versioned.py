"""Reads JSON that states its format's version."""

import msgspec

from streamer.errors import StreamerError


class Versioned(msgspec.Struct):
    """Any JSON object that states its format's version."""

    format: int


def decode_versioned[Content](
    data: bytes | str, kind: type[Content], newest: int, what: object, fix: str
) -> Content:
    """The version is looked at first, so that a later release's file is not called damaged."""
    try:
        found = msgspec.json.decode(data, type=Versioned).format
        if not 1 <= found <= newest:
            raise StreamerError(
                f"{what} has format {found!s:.20}, and this version reads up to {newest}: "
                "upgrade streamer"
            )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StreamerError(f"{what} is damaged ({error}): {fix}") from None
