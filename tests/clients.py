"""MQTT clients that log in, as a phone's app does."""

from contextlib import contextmanager

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from tests.processes import eventually


@contextmanager
def phone(port, user, password, version=3, transport="tcp", will=None, ca=None, session=""):
    """Gives the client, with `accepted` and `inbox` set on it. The broker keeps a `session`."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id=session,
        clean_session=False if session else None,
        protocol=MQTTv5 if version == 5 else MQTTv311,
        transport=transport,
        reconnect_on_failure=False,
    )
    answers = []
    client.inbox = []
    client.username_pw_set(user, password)
    client.on_connect = lambda _client, _data, _flags, answer, _properties: answers.append(answer)
    client.on_message = lambda _client, _data, message: client.inbox.append(message)
    if will:
        client.will_set(will, b"will", qos=1, retain=True)
    if ca:
        client.tls_set(ca_certs=ca)
    client.connect("127.0.0.1", port)
    client.loop_start()
    eventually(lambda: answers, 10)
    client.accepted = not answers[0].is_failure
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def send(client, topic, payloads, **options):
    for payload in payloads:
        client.publish(topic, payload, qos=1, **options).wait_for_publish(10)


def subscribe(client, *topics):
    answers = []
    client.on_subscribe = lambda *_: answers.append(True)
    client.subscribe([(topic, 1) for topic in topics])
    eventually(lambda: answers, 10)
