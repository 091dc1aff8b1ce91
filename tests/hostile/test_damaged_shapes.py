"""Nested JSON, lines of text and JSON files end in samples or in one plain line."""

import json
import random
from contextlib import suppress

import pytest

import streamer
from streamer.errors import StreamerError
from streamer.formats.hints import Hints
from streamer.formats.payloads.device_decoder import DeviceDecoder
from streamer.formats.payloads.json_paths import MAX_DEPTH, MAX_FIELDS
from streamer.formats.payloads.table import parse
from streamer.formats.payloads.text_lines import MAX_LINE_CHARACTERS
from tests.formats.shapes import SHAPES, encoded
from tests.hostile.damage import damaged

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDS = range(3)
COLUMNS = None, None, "1,2,3,4", "m.ts,a.accel[0],a.accel[1],a.accel[7]", "ts,samples.x,y,samples.z"
SAMPLE = '{"t":1,"x":0,"y":0,"z":9.8}'


def some_damaged(name, chance):
    payloads = encoded(SHAPES[name][:30])
    return [damaged(one, chance) if chance.random() < 0.3 else one for one in payloads]


@pytest.mark.parametrize("name", SHAPES)
def test_damaged_messages_and_files(name, tmp_path):
    for seed in SEEDS:
        chance = random.Random(f"{name}{seed}")
        hints = Hints.parse(columns=chance.choice(COLUMNS))
        decoder = DeviceDecoder(hints)
        payloads = some_damaged(name, chance)
        for number, payload in enumerate(payloads):
            with suppress(StreamerError):
                found, content = parse(payload, hints.columns)
                if content is not None:
                    decoder.feed(found, content, number / 4)
            decoder.flush(number / 4)
        decoder.close()
        assert decoder.pending == 0
        path = tmp_path / "log.jsonl"
        path.write_bytes(b"\n".join(payloads[:10]))
        with suppress(StreamerError):
            streamer.read(path, columns=hints.columns)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a":' * MAX_DEPTH + SAMPLE + "}" * MAX_DEPTH, "nested"),
        ('{"a":[' * MAX_DEPTH + SAMPLE + "]}" * MAX_DEPTH, "nested"),
        ("[" * 100_000, "JSON"),
        (json.dumps({"a": dict.fromkeys(range(MAX_FIELDS + 1))}), "fields"),
        (json.dumps({"a" * 100_000: dict.fromkeys(range(MAX_FIELDS))}), "long names"),
        (json.dumps([{"a": [{f"b{number}": 0}]} for number in range(1000)]), "same fields"),
        ("1," * MAX_LINE_CHARACTERS, "a sample a line"),
    ],
    ids=["objects", "lists", "unclosed", "fields", "names", "shapes", "line"],
)
def test_limits(text, cause):
    with pytest.raises(StreamerError, match=cause):
        parse(text.encode())
