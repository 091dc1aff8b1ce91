"""Label messages."""

import pytest

from streamer.errors import StreamerError
from streamer.formats.payloads.labels import LabelMessage, encode_label, parse_label


@pytest.mark.parametrize(
    ("payload", "label"),
    [
        (b'{"mode": " Bus ", "t": 17, "until": 20}', LabelMessage("bus", t=17, until=20)),
        (
            b'{"mode": "bus", "utc": 2e9, "until_utc": 3e9}',
            LabelMessage("bus", None, None, 2e9, 3e9),
        ),
        (b'{"end": true}', LabelMessage("", end=True)),
        (encode_label("", 3.0), LabelMessage("", t=3)),
    ],
)
def test_a_label_is_read(payload, label):
    assert parse_label(payload) == label


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"t": 1}', "give a mode"),
        (b'{"mode": "bus", "t": 1, "utc": 2e9}', "t or utc, not both"),
        (b'{"mode": "bus", "until": 1, "until_utc": 2e9}', "until or until_utc, not both"),
        (b'{"mode": "bus", "t": 2, "until": 1}', "before it starts"),
        (b'{"mode": "bus", "utc": 3e9, "until_utc": 2e9}', "before it starts"),
        (b'{"mode": "bus", "t": 1e300}', "on the device's clock"),
        (b'{"mode": "bus", "t": 1e999}', "out of range"),
        (b'{"mode": "bus", "utc": 17}', "17: give seconds since 1970"),
        (b'{"mode": "bus", "until_utc": 1767261600000}', "looks like milliseconds"),
    ],
)
def test_a_faulty_label_is_refused_with_its_cause(payload, cause):
    with pytest.raises(StreamerError, match=cause):
        parse_label(payload)
