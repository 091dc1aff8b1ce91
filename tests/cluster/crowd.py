"""Many paho clients on one thread, each with its own login. They move to the next node when theirs is lost."""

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
    def __init__(self, name, password, tls, ports, node):
        super().__init__(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        self.name, self.ports, self.node, self.tried_at = name, ports, node, 0.0
        self.sent, self.acknowledged = [], set()
        self.username_pw_set(name, password)
        self.tls_set_context(tls)
        self.on_publish = lambda _client, _data, number, *_: self.acknowledged.add(
            self.sent.index(number)
        )

    def keep_up(self, now):
        if self.socket():
            self.loop_misc()
            self.loop_write()
        elif now - self.tried_at > 1:
            self.tried_at, self.node = now, (self.node + 1) % len(self.ports)
            with suppress(OSError):
                self.connect("127.0.0.1", self.ports[self.node], keepalive=20)


class Crowd:
    """Each device sends its next frame once a second, at QoS 1, until `until` have been sent."""

    def __init__(self, cluster, frames):
        tls = ssl.create_default_context(cafile=cluster.ca)
        logins = enumerate(cluster.secrets.devices.items())
        self.phones = [
            Phone(name, secret, tls, cluster.ports, number) for number, (name, secret) in logins
        ]
        self.second = self.until = 0
        self._frames, self._began, self._stop = frames, 0.0, threading.Event()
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
        self._began, self._speed = time.monotonic() - self.second / speed, speed
        self.until = self.second + seconds

    def finish(self, seconds=0):
        """Send for so much longer, and give the device and second of all that was ever sent, once acknowledged."""
        self.until = min(self.until, self.second + 1 + seconds)
        eventually(lambda: all(len(phone.acknowledged) == self.until for phone in self.phones))
        self.second = self.until
        return {(phone.name, second) for phone in self.phones for second in phone.acknowledged}

    def _run(self):
        while not self._stop.wait(0.02):
            now = time.monotonic()
            for number, phone in enumerate(self.phones):
                while len(phone.sent) < min(
                    self.until, self._speed * (now - self._began) - number / len(self.phones)
                ):
                    frame = self._frames[phone.name][len(phone.sent)]
                    phone.sent.append(
                        phone.publish(f"streamer/{phone.name}/accel", frame, qos=1).mid
                    )
                phone.keep_up(now)
            self.second = len(self.phones[0].sent)
            sockets = {phone.socket(): phone for phone in self.phones if phone.socket()}
            for ready in select.select(sockets, [], [], 0)[0]:
                phone = sockets[ready]
                while not phone.loop_read() and phone.socket() and ready.pending():
                    pass


class Audience:
    """Hears the predictions on every node, since one may die. `heard[node][device]` is what came through it."""

    def __init__(self, cluster, user, password):
        self.heard, self._clients, ready = [defaultdict(list) for _ in cluster.ports], [], []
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
