"""Many paho clients on one thread, each with its own login."""

import json
import select
import ssl
import threading
import time
from collections import defaultdict
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.processes import eventually


class Phone(Client):
    """A client that moves to the next node when its own is lost."""

    def __init__(self, name, password, tls, ports, node):
        super().__init__(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        self.name = name
        self.ports = ports
        self.node = node
        self.tried_at = 0.0
        self.sent = []  # the id of each second's message
        self.acknowledged = set()  # seconds
        self.username_pw_set(name, password)
        self.tls_set_context(tls)
        self.on_publish = self._note_acknowledged

    def _note_acknowledged(self, _client, _data, mid, *_):
        self.acknowledged.add(self.sent.index(mid))

    def keep_up(self, now):
        if self.socket():
            self.loop_misc()
            self.loop_write()
        elif now - self.tried_at > 1:
            self.tried_at = now
            self.node = (self.node + 1) % len(self.ports)
            with suppress(OSError):
                self.connect("127.0.0.1", self.ports[self.node], keepalive=20)


class Crowd:
    """Phones that each send a frame a second, at QoS 1, until `until` have been sent."""

    def __init__(self, cluster, frames):
        tls = ssl.create_default_context(cafile=cluster.ca)
        logins = enumerate(cluster.secrets.devices.items())
        self.phones = [
            Phone(name, secret, tls, cluster.ports, number) for number, (name, secret) in logins
        ]
        self.second = 0
        self.until = 0
        self._frames = frames
        self._began = 0.0
        self._stop = threading.Event()
        self._speed = 1
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for phone in self.phones:
            phone.disconnect()

    def play(self, seconds, speed=1):
        self._began = time.monotonic() - self.second / speed
        self._speed = speed
        self.until = self.second + seconds

    def finish(self, seconds=0):
        """Send for so much longer. Once all is acknowledged, give each device and second sent."""
        self.until = min(self.until, self.second + 1 + seconds)
        eventually(lambda: all(len(phone.acknowledged) == self.until for phone in self.phones))
        self.second = self.until
        return {(phone.name, second) for phone in self.phones for second in phone.acknowledged}

    def _run(self):
        while not self._stop.wait(0.02):
            self._send_what_is_due()
            self._read()

    def _send_what_is_due(self):
        now = time.monotonic()
        played = self._speed * (now - self._began)
        for number, phone in enumerate(self.phones):
            due = min(self.until, played - number / len(self.phones))
            while len(phone.sent) < due:
                frame = self._frames[phone.name][len(phone.sent)]
                sending = phone.publish(f"streamer/{phone.name}/accel", frame, qos=1)
                phone.sent.append(sending.mid)
            phone.keep_up(now)
        self.second = len(self.phones[0].sent)

    def _read(self):
        sockets = {phone.socket(): phone for phone in self.phones if phone.socket()}
        readable, _, _ = select.select(sockets, [], [], 0)
        for ready in readable:
            phone = sockets[ready]
            failure = phone.loop_read()
            while not failure and phone.socket() and ready.pending():
                failure = phone.loop_read()


class Audience:
    """A listener for predictions on every node, since one may die.

    `heard[node][device]` is what came through that node.
    """

    def __init__(self, cluster, user, password):
        self.heard = [defaultdict(list) for _ in cluster.ports]
        self._clients = []
        ready = []
        for heard, port in zip(self.heard, cluster.ports, strict=True):
            client = Client(CallbackAPIVersion.VERSION2, userdata=heard)
            client.username_pw_set(user, password)
            client.tls_set(ca_certs=cluster.ca)
            client.reconnect_delay_set(1, 1)
            client.on_connect = lambda client, *_: client.subscribe("streamer/+/mode")
            client.on_subscribe = lambda *_: ready.append(True)
            client.on_message = self._note
            client.connect("127.0.0.1", port)
            client.loop_start()
            self._clients.append(client)
        eventually(lambda: len(ready) >= len(self._clients))

    @staticmethod
    def _note(_client, heard, message):
        prediction = json.loads(message.payload)
        heard[prediction["device"]].append(prediction)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
