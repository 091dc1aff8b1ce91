"""How a replay goes on when its samples get no predictions."""

from types import SimpleNamespace

import msgspec
import pytest

from streamer.engine.results import State, Status
from streamer.errors import StreamerError
from streamer.replay import pacing
from streamer.replay.playlist import Clip, Cue


class OneStatus:
    """A connection on which one status comes."""

    address = "the broker"

    def __init__(self, samples, dropped):
        status = Status("p", State.LIVE, "", 100, samples, 0, 0, dropped)
        payload = msgspec.json.encode(status)
        self._messages = [SimpleNamespace(topic="streamer/p/status", payload=payload, retain=False)]

    def receive(self, timeout):
        return [self._messages.pop()] if self._messages else []


def replay_a_minute(connection):
    answers = pacing.Answers(connection, ["p"])
    for second in range(60):
        first = 1.7e9 + second
        answers.sent(Cue(second, "p", Clip(second, b"", first, first + 0.99, True, samples=100)))
    answers.wait(ahead=0)
    answers.expect_predictions("p")
    return answers


def test_a_status_accounts_for_samples_from_before_the_newest(monkeypatch):
    monkeypatch.setattr(pacing, "BARREN_S", 0.01)
    monkeypatch.setattr(pacing, "STALL_S", 0.2)
    assert replay_a_minute(OneStatus(3000, {"duplicate": 3000})).backdated == {"p"}
    assert replay_a_minute(OneStatus(90_000, {})).backdated == {"p"}
    with pytest.raises(StreamerError, match="no predictions come back"):
        replay_a_minute(OneStatus(3000, {}))
