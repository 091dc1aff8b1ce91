"""JSON files that hold several devices, or numbers that are missing."""

import json

import numpy as np
import pytest

import streamer
from streamer import StreamerError
from streamer.formats.hints import NO_HINTS
from streamer.inputs.sources import with_devices_apart
from streamer.replay.simulation import simulate

TRIPS = {
    "left": simulate([("walk", 6)]),
    "right": simulate([("run", 6)]),
    "bag": simulate([("bus", 6)]),
}


def samples(trip):
    rows = np.column_stack([trip.t, trip.xyz]).tolist()
    return [dict(zip("txyz", row, strict=True)) for row in rows]


def batch(trip):
    return dict(zip("txyz", [trip.t.tolist(), *trip.xyz.T.tolist()], strict=True))


def push(device, trip):
    entries = [
        {"name": "totalacceleration", "time": round(1e9 * row.pop("t")) + 10**18, "values": row}
        for row in samples(trip)
    ]
    return {"messageId": 0, "sessionId": device, "deviceId": device, "payload": entries}


def as_lines(messages):
    return "\n".join(map(json.dumps, messages))


SINGLES = [{"meta": {"device": name}} | row for name in TRIPS for row in samples(TRIPS[name])]
BATTERY = {"device": "hub", "battery": 80}
FILES = {
    "lines": as_lines([BATTERY, *sorted(SINGLES, key=lambda row: row["t"])]),
    "one list": json.dumps({"user": "ann", "samples": SINGLES}, indent=1),
    "a batch each": json.dumps([{"device": name} | batch(TRIPS[name]) for name in TRIPS]),
    "pushes": as_lines(push(name, trip) for name, trip in TRIPS.items()),
}


@pytest.mark.parametrize("layout", FILES)
def test_each_device_of_a_json_file_is_read_apart(layout, tmp_path):
    path = tmp_path / "trip.json"
    path.write_text(FILES[layout])
    found = with_devices_apart({"trip": [path]}, NO_HINTS)
    assert list(found) == ["trip-bag", "trip-left", "trip-right"]
    for (source,) in found.values():
        assert streamer.read(path, only=source.only).xyz == pytest.approx(TRIPS[source.device].xyz)
    assert streamer.read(path, only="left").xyz == pytest.approx(TRIPS["left"].xyz)
    with pytest.raises(StreamerError, match=r"names several devices .* --only"):
        streamer.read(path)
    with pytest.raises(StreamerError, match=r"give --only one of .*'bag', 'left', 'right'"):
        streamer.read(path, only="hub")


def test_a_serial_number_that_counts_the_messages_names_no_device(tmp_path):
    path = tmp_path / "trip.jsonl"
    rows = samples(TRIPS["left"])
    path.write_text(as_lines({"serial": number} | row for number, row in enumerate(rows)))
    assert list(with_devices_apart({"trip": [path]}, NO_HINTS)) == ["trip"]
    assert len(streamer.read(path).t) == len(rows)


def test_nan_as_python_writes_it_is_a_missing_sample(tmp_path):
    rows = samples(TRIPS["left"])
    rows[0]["x"] = np.nan
    rows[1]["t"] = -np.inf
    path = tmp_path / "trip.json"
    path.write_text(json.dumps(rows))
    assert streamer.read(path).t == pytest.approx(TRIPS["left"].t[2:])
