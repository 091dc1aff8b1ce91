"""The service's own Mosquitto: what it logs, and what it leaves in the state folder."""

import os
from contextlib import contextmanager

from streamer.access.keyring import Keyring
from streamer.access.mosquitto import own_mosquitto
from streamer.access.pairing import MqttPorts
from streamer.access.saved_queue import queue_file
from tests.processes import free_port, program


@contextmanager
def running(keyring):
    """Gives its port."""
    program("mosquitto")
    ports = MqttPorts(free_port(), free_port())
    queue = queue_file(keyring.folder, "main")
    with own_mosquitto(keyring, "streamer", "127.0.0.1", ports, queue, lambda port: None):
        yield ports.mqtt


def test_a_complaint_at_the_start_is_logged_once(state, tmp_path, monkeypatch, caplog):
    wrapper = tmp_path / "mosquitto"
    wrapper.write_text(
        f'#!/bin/sh\necho "$$: Warning: look out." >&2\nexec {program("mosquitto")} "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with running(Keyring(state)):
        pass
    assert caplog.text.count("Warning: look out.") == 1
    assert caplog.text.count("as root") <= 1
