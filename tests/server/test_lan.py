"""`run --lan` on loopback: its first code, its ports, and a Mosquitto that cannot start."""

import io
import os
import pty
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

from streamer.access import mosquitto
from streamer.access.keyring import Keyring
from streamer.access.pairing import Endpoints
from streamer.errors import StreamerError
from streamer.server.broker import running_broker
from streamer.server.first_phone import show_first_phone
from streamer.server.ports import Ports
from streamer.server.settings import OwnBrokerSettings, Settings, WebSettings
from tests.codes import printed_codes, scanned
from tests.processes import COMMAND, error_of, eventually, free_port, listens, program, streamer
from tests.web.test_browser import QUIET

NO_WEBSOCKET = "echo '1700000000: Error: Websockets support not available.' >&2; exit 3"
CONFINED = 'echo "Error: Unable to open config file $2." >&2; exit 3'


class InTerminal(subprocess.Popen):
    """The command, with a terminal as its standard error."""

    def __init__(self, *arguments, **options):
        self._shown = bytearray()
        screen, terminal = pty.openpty()
        super().__init__([*COMMAND, *map(str, arguments)], stderr=terminal, **options)
        os.close(terminal)
        threading.Thread(target=self._read, args=(screen,), daemon=True).start()

    @property
    def shown(self):
        return self._shown.decode(errors="replace")

    def _read(self, screen):
        with suppress(OSError):
            while data := os.read(screen, 4096):
                self._shown += data
        os.close(screen)

    def __exit__(self, *_):
        self.terminate()
        self.wait()


def stand_in(folder, script):
    path = folder / "mosquitto"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def test_one_code_leads_to_the_https_page_even_without_mqtt(state, tmp_path, browser):
    stand_in(tmp_path, NO_WEBSOCKET)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TERM": "xterm"}
    options = ("--lan", "--host", "127.0.0.1", "--mqtt-port", 0, "--websocket-port", free_port())
    with InTerminal("run", *options, env=environment) as running:
        eventually(lambda: "and walk" in running.shown or running.poll() is not None)
        assert "no MQTT, because Mosquitto did not start (Websockets" in running.shown
        assert "\x1b[" in running.shown  # its own colours, whatever the terminal's are
        (code,) = printed_codes(running.shown)
        ((device, secret),) = Keyring(state).secrets.devices.items()

        page = browser.new_page(ignore_https_errors=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
        page.goto(code)
        assert "Proceed to 127.0.0.1 (unsafe)" in page.inner_text("main")
        with page.expect_navigation() as arrival:
            page.get_by_role("link", name="Continue").click()
        link = arrival.value.url
        assert arrival.value.status == 200
        assert {urlsplit(url).scheme for url in requests if secret in url} == {"https"}
        page.close()

        trust = ssl.create_default_context(cafile=state / "https.pem")
        assert httpx.get(link, verify=trust).status_code == 200
        assert httpx.get(link.replace(secret, "wrong"), verify=trust).status_code != 200
        printed = streamer("pair", device, "--apps").stdout
        assert next(word for word in printed.split() if "://" in word) == link
        assert "Topic" not in printed


def test_the_first_phone_stays_until_it_is_withdrawn_or_has_company(state, capsys):
    keyring = Keyring(state)

    def shown():
        show_first_phone(keyring, Endpoints("http://a:1", "streamer", None, https="https://a:2"))
        return printed_codes(capsys.readouterr().err + " ")

    (first,) = shown()
    assert shown() == [first]
    (withdrawn,) = keyring.secrets.devices
    keyring.revoke([withdrawn])
    assert shown() != [first]
    assert withdrawn not in keyring.secrets.devices
    keyring.pair(["p01"])
    assert shown() == []


@pytest.mark.parametrize(
    ("script", "has_sh", "reason"),
    [
        (None, True, "apt install mosquitto"),
        ("exit 1", True, "it gave no reason"),
        (CONFINED, True, "AppArmor"),
        ("exit 0", False, "needs `sh`"),
    ],
)
def test_without_mosquitto_the_embedded_broker_stays_on_loopback(
    script, has_sh, reason, monkeypatch, state, tmp_path, caplog
):
    monkeypatch.setattr(mosquitto, "find_mosquitto", lambda: script and stand_in(tmp_path, script))
    monkeypatch.setattr(mosquitto, "START_S", 600)  # a failure is seen, and not waited out
    if not has_sh:
        monkeypatch.setenv("PATH", str(tmp_path))
    web = WebSettings(lan=True, host="127.0.0.1")
    settings = Settings(own_broker=OwnBrokerSettings(0, free_port()), web=web)
    with running_broker(settings, Keyring(state), open_session=print) as broker:
        assert broker.address.host == "127.0.0.1"
        assert listens(broker.address.port)
        assert broker.websocket_port is None
    (line,) = caplog.messages
    assert reason in line


def test_a_port_moves_only_until_a_phone_is_paired(state):
    keyring = Keyring(state)
    ports = Ports("run main", keyring, "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        usual = squatter.getsockname()[1]
        with ports.listen("--web-port", None, usual) as listener:
            moved = listener.getsockname()[1]
        ports.remember()
    assert moved != usual
    keyring.pair(["p01"])
    with ports.listen("--web-port", None, usual) as listener:
        assert listener.getsockname()[1] == moved
        with pytest.raises(StreamerError, match=f"port {moved} .* paired phones expect it"):
            ports.listen("--web-port", None, usual)


def test_each_card_is_a_page_whose_codes_scan(state, tmp_path, browser):
    cards = tmp_path / "cards.html"
    names = ["p01", "W" * 64]
    address = ("--public-url", "https://streamer.example.org", "--mqtt-port", 8883)
    assert streamer("pair", *names, *address, "--cards", cards).stdout == ""
    assert cards.stat().st_mode & 0o077 == 0
    page = browser.new_page(device_scale_factor=2)
    page.set_content(cards.read_text())
    for name, card in zip(names, page.locator("article").all(), strict=True):
        picture = imread(io.BytesIO(card.screenshot()))
        secret = Keyring(state).secrets.devices[name]
        assert sorted(scanned((picture[..., 0] * 255).astype("uint8"))) == [
            f"https://streamer.example.org/{path}?token={secret}"
            for path in (f"device/{name}", f"ingest/{name}", f"phyphox/{name}.phyphox")
        ]
    for paper in "A4", "Letter":
        assert page.pdf(format=paper).count(b"/Type /Page\n") == len(names)
    assert ".html" in error_of("pair", "--cards", tmp_path / "cards.pdf")


def test_redirected_codes_scan_where_the_encoding_is_cp1252(state):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = streamer("pair", "p01", "--apps", env=environment, encoding="utf-8").stdout
    paths = {urlsplit(code).path for code in printed_codes(printed)}
    assert paths == {"/start/p01", "/phyphox/p01.phyphox", "/ingest/p01"}
