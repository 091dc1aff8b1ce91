"""The device's own page in Chromium, over the HTTPS port of `run --lan`."""

import re
import time
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from streamer.access.keyring import Keyring
from streamer.core.samples import Samples
from streamer.formats.payloads import native
from streamer.replay.simulation import simulate
from streamer.storage.history.reader import History
from streamer.storage.recordings.reader import read_recorded, read_span
from tests.processes import eventually, free_port, program, service, streamer
from tests.web.phones import Phone
from tests.web.test_browser import QUIET

expect.set_options(timeout=30_000)
WALK = simulate([("walk", 60)], seed=1)
IPHONE = (
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 "
    "(KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1"
)
HOUR_S = 3600
SLACK_S = 1.0  # for the page's idea of the service's clock, on a busy machine


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    state = folder / "state"
    port = free_port()
    https_port = free_port()
    options = ["--lan", "--host", "127.0.0.1", "--state", state, "--record", folder / "recorded"]
    options += ["--web-port", port, "--https-port", https_port]
    options += ["--mqtt-port", free_port(), "--websocket-port", free_port()]
    keyring = Keyring(state)
    with service(*options):
        plain = f"http://127.0.0.1:{port}"
        login = {"Authorization": f"Bearer {keyring.secrets.admin}"}
        with httpx.Client(base_url=plain, headers=login, timeout=60) as client:
            yield SimpleNamespace(
                state=state,
                recorded=folder / "recorded",
                keyring=keyring,
                client=client,
                port=port,
                https=f"https://127.0.0.1:{https_port}",
                history=History(state),
            )


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    # Under any other name, loopback does not count as secure.
    arguments = [*QUIET, "--no-proxy-server", "--host-resolver-rules=MAP lan.test 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def phone_of(browser, site):
    phones = []

    def open_page(device, origin=site.https, **options):
        site.client.post(f"/api/devices/{device}/pair").raise_for_status()
        phone = Phone(browser, **options)
        phones.append(phone)
        phone.url = f"{origin}/device/{device}?token={Keyring(site.state).secrets.devices[device]}"
        phone.page.goto(phone.url)
        expect(phone.page.locator("#connection")).to_have_text("Live")
        return phone

    yield open_page
    for phone in phones:
        phone.context.close()
        assert phone.faults == []


def expect_notice(phone, text):
    expect(phone.page.locator("#notice")).to_contain_text(text)


def expect_held(phone, name):
    expect(phone.page.locator("#labels [aria-pressed=true]")).to_have_text(name)
    expect(phone.page.locator("#labels .coming")).to_have_count(0)


def recorded(site, device, count):
    """Its samples, once there are this many."""

    def enough():
        parts = list(read_span(site.recorded, device, 0, np.inf))
        return sum(len(part.t) for part in parts) >= count and parts

    return Samples.joined(eventually(enough, 30))


def labels_of(site, device, modes):
    """Its spans in the history, once they are of these modes."""

    def spans():
        found = site.history.timeline(device).labels
        return [span.mode for span in found] == modes and found

    return eventually(spans, 30)


def assert_within(utc, tap):
    before, after = tap
    assert before - SLACK_S <= utc <= after + SLACK_S


def test_a_walk_is_walk_and_30_s_offline_with_a_reload_lose_nothing(phone_of, site):
    phone = phone_of("ann", clock_error_s=-HOUR_S)
    page = phone.page
    places = phone.places()
    phone.tap("Use this phone")
    walk = phone.tap("walk")
    eventually(lambda: phone.play(WALK, 1) or page.locator("#answer").inner_text() == "walk", 30)
    expect_held(phone, "walk")
    assert phone.places() == places

    phone.context.set_offline(True)
    offline_until = time.time() + 30
    phone.play(WALK, 7)
    bus = phone.tap("bus")
    phone.play(WALK, 8)
    phone.tap("car")
    phone.tap("Undo")
    train = phone.tap("train")
    expect(page.locator("#labels p")).to_contain_text("Waiting to be sent")
    expect(page.locator("#labels [aria-pressed=true]")).to_have_text("walk")
    expect_notice(phone, "are kept here")
    assert phone.places() == places
    phone.play(WALK, 6)

    with pytest.raises(Error, match="DISCONNECTED"):
        page.reload()
    page.wait_for_url("chrome-error://**")

    # Then the page itself loads, but nothing else gets through.
    phone.context.route(re.compile("/(api|ingest)/"), lambda route: route.abort())
    phone.context.set_offline(False)
    page.goto(phone.url)
    expect(phone.button("Stop")).to_be_visible()
    expect(page.locator("#labels p")).to_contain_text("train")
    phone.play(WALK, max(offline_until - time.time(), 2))
    assert phone.places() == places
    phone.context.unroute_all()
    expect_held(phone, "train")
    phone.tap("Stop")

    events = np.array(phone.witnessed())
    samples = recorded(site, "ann", len(events))
    assert samples.xyz == pytest.approx(events[:, 1:], abs=0.003)
    moved = samples.t - events[:, 0]
    assert np.abs(moved).max() < SLACK_S
    is_unbroken = np.diff(events[:, 0]) < 0.1
    assert np.abs(np.diff(moved))[is_unbroken].max() < 0.025
    assert samples.t[-1] - samples.t[0] > 34

    eventually(lambda: phone.queued("frames ann") == 0)
    spans = labels_of(site, "ann", ["walk", "bus", "train"])
    for span, tap in zip(spans, [walk, bus, train], strict=True):
        assert_within(span.start, tap)
    assert spans[1].end == spans[2].start
    modes = np.concatenate([part.mode for part in read_recorded(site.recorded / "ann")])
    for span in spans:
        # A recording has UTC to the millisecond, so a sample that near a tap may go either way.
        is_inside = (span.start + 0.002 < samples.t) & (samples.t < span.end - 0.002)
        assert set(modes[is_inside]) == {span.mode}


def test_safari_s_sign_the_pocket_lock_a_second_tab_and_withdrawal(phone_of, site):
    phone = phone_of("bob", user_agent=IPHONE)
    page = phone.page
    places = phone.places()
    phone.feel([-1, 2, -9.5])
    phone.tap("Use this phone")
    assert recorded(site, "bob", 10).xyz[-1] == pytest.approx([1, -2, 9.5])

    # No time passes for the service in this sleep, so its next reply would undo it.
    phone.context.route("**/api/**", lambda route: route.abort())
    phone.set_hidden(True)
    page.evaluate("clockError += 90_000")  # the steady clock stands still in a sleep
    phone.set_hidden(False)
    expect_notice(phone, "Measuring stopped for 1:3")
    phone.context.unroute_all()

    phone.tap("Pocket lock")
    knob = page.locator("#knob").bounding_box()
    x = knob["x"] + 30
    y = knob["y"] + 30
    for place in places:
        page.mouse.click(place["x"] + 20, place["y"] + 20)
    page.mouse.dblclick(x, y)
    for _ in range(2):
        page.keyboard.press("Escape")
    for right, down in (100, 0), (270, -150), (270, 0):
        expect(page.locator("#pocket")).to_be_visible()
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + right, y + down, steps=3)
        page.mouse.up()
    expect(page.locator("#pocket")).to_be_hidden()
    expect_held(phone, "No label")

    phone.open_tab()
    phone.page.goto(phone.url)
    expect(page.locator("#notice")).to_contain_text("Another tab has taken over")
    page.close()

    phone.context.route("**/ingest/*", lambda route: route.abort())
    eventually(lambda: phone.queued("frames bob"))
    streamer("pair", "bob", "--revoke", "--state", site.state)
    expect_notice(phone, "This link was withdrawn")
    expect(phone.button("bus")).to_be_disabled()
    assert phone.places() == places
    eventually(lambda: phone.queued("frames bob") == 0)
    events = len(phone.witnessed())
    requests = []
    phone.page.on("request", requests.append)
    phone.page.wait_for_timeout(1500)
    assert requests == []
    assert len(phone.witnessed()) == events
    phone.page.reload()
    expect(phone.page.get_by_role("heading")).to_have_text("This link was withdrawn")


def test_the_page_says_why_it_cannot_measure(phone_of, site):
    phone = phone_of("cat", has_sensor=False)
    places = phone.places()
    phone.tap("Use this phone")
    expect_notice(phone, "no motion sensor")
    phone.context.grant_permissions([])  # which refuses all others
    phone.tap("Use this phone")
    expect_notice(phone, "Permission to use the motion sensor was refused")
    assert phone.places() == places

    phone = phone_of("cat", origin=f"http://lan.test:{site.port}")
    expect_notice(phone, "not secure")
    link = phone.page.get_by_role("link", name="Open the secure page")
    expect(link).to_have_attribute("href", re.compile(rf"^{site.https}/device/cat\?token=."))
    assert phone.places() == places
    phone.tap("bus")
    expect_held(phone, "bus")


@pytest.mark.parametrize(
    ("device", "page", "ahead_s"),
    [("logger", "own", 600), ("phyphox", "own", None), ("watched", "dashboard", 600)],
)
def test_a_tap_lands_on_another_app_s_samples(phone_of, site, device, page, ahead_s):
    """The app stamps by the phone's wrong clock, or counts from zero."""
    phone = phone_of(device, clock_error_s=600 if page == "own" else -HOUR_S)
    if page == "dashboard":
        phone.page.goto(f"{site.https}/?token={site.keyring.secrets.admin}#device={device}")
    t0 = time.time() + ahead_s - 10 if ahead_s else 0
    site.client.post(f"/ingest/{device}", content=native.encode_frame(t0, 100, WALK.xyz[:1000]))
    expect(phone.page.locator("#answer")).to_contain_text("walk")
    before, after = phone.tap("bus")
    (label,) = eventually(lambda: site.history.labels(device, before))
    assert_within(label.start - (ahead_s or 0), (before - 1, after))


def test_the_dashboard_s_taps_wait_in_order_and_can_be_undone(phone_of, site):
    phone = phone_of("dan")
    phone.page.goto(f"{site.https}/?token={site.keyring.secrets.admin}#device=dan")
    first = time.time() - 10
    phone.tap("bus")
    expect_held(phone, "bus")
    places = phone.places()
    phone.context.set_offline(True)
    expect(phone.page.locator("#trouble")).to_be_visible()
    phone.tap("car")
    phone.tap("car")
    assert phone.places() == places
    phone.context.set_offline(False)
    expect_held(phone, "car")
    phone.tap("Undo")
    expect_held(phone, "bus")
    phone.tap("No label")
    expect_held(phone, "No label")
    expect(phone.page.locator("#labels p")).to_have_text("Nothing is labelled now.")
    site.client.post("/ingest/dan", content=native.encode_frame(first, 100, WALK.xyz))
    labels_of(site, "dan", ["bus"])


def test_frames_keep_jittered_times_and_gaps_and_the_queue_is_bounded(phone_of):
    page = phone_of("eve").page
    random = np.random.default_rng(0)
    t = 1.8e9 + np.arange(120) / 60 + random.uniform(-0.003, 0.003, 120)
    t = np.delete(t, [20, *range(60, 90)])
    pack = """async (times) => {
      const { framesOf } = await import("/static/frames.js");
      return framesOf(times.map((t) => ({ t, xyz: [0.1, -500, 9.8] }))).map((one) => [...one]);
    }"""
    frames = [bytes(frame) for frame in page.evaluate(pack, t.tolist())]
    samples = native.decode_frames([native.parse_frame(frame) for frame in frames])
    assert len(frames) <= 4
    assert np.abs(samples.t - t).max() <= 0.0101
    assert samples.xyz[0] == pytest.approx([0.1, -163.835, 9.8])

    overflow = """async () => {
      const { Queue } = await import("/static/queue.js");
      const queue = new Queue("small", 3);
      for (const value of [1, 2, 3, 4, 5]) await queue.push(value);
      return [await queue.values(), queue.hasOverflowed];
    }"""
    assert page.evaluate(overflow) == [[3, 4, 5], True]


def test_what_a_closing_page_queues_is_there_once_it_is_opened_again(phone_of):
    page = phone_of("fay").page
    push_on_closing = """async () => {
      const { Queue } = await import("/static/queue.js");
      addEventListener("pagehide", () => {
        const queue = new Queue("closing", 9); // which has no time to open its database
        for (const byte of [1, 2]) queue.push({ body: Uint8Array.of(byte, 255) });
      }, { once: true });
    }"""
    read_and_push = """async () => {
      const { Queue } = await import("/static/queue.js");
      const queue = new Queue("closing", 9);
      await queue.push({ body: Uint8Array.of(3) });
      return (await queue.values()).map(({ body }) => body instanceof Uint8Array && [...body]);
    }"""
    page.evaluate(push_on_closing)
    page.reload()
    assert page.evaluate(read_and_push) == [[1, 255], [2, 255], [3]]
    page.reload()
    assert page.evaluate(read_and_push) == [[1, 255], [2, 255], [3], [3]]
