"""A refused subscription is asked for again."""

from types import SimpleNamespace
from unittest.mock import MagicMock

from streamer.mqtt import subscriptions
from streamer.mqtt.subscriptions import RETRY_S, Subscriptions


def test_answers_to_other_requests_do_not_put_off_the_next_try(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(subscriptions, "time", clock)
    client = MagicMock()
    client.subscribe.return_value = 0, 1

    def answer(is_failure):
        client.on_subscribe(client, None, 1, [SimpleNamespace(is_failure=is_failure)], None)

    now = 0
    wanted = Subscriptions(client, ["samples"], qos=1)
    wanted.request_all()
    answer(is_failure=True)
    now = 0.9 * RETRY_S
    wanted.add("pulse")
    answer(is_failure=False)
    wanted.retry()
    client.subscribe.assert_called_with([("pulse", 1)])
    now = RETRY_S
    wanted.retry()
    client.subscribe.assert_called_with([("samples", 1)])
