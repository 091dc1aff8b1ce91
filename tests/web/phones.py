"""A phone's browser in Chromium, with an emulated accelerometer."""

import time

WIDTH = 390
WRONG_CLOCK = "const trueNow = Date.now; Date.now = () => trueNow() + clockError;"
SET_HIDDEN = """(value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# Notes each event that the page is given, where a reload does not lose it.
WITNESS = """
const listen = window.addEventListener;
window.addEventListener = function (type, listener, options) {
  listen.call(window, type, listener, options);
  if (type !== "devicemotion") return;
  listen.call(window, type, ({ timeStamp, accelerationIncludingGravity: { x, y, z } }) => {
    if (document.hidden) return; // as it unloads; a page measures only while it is in front
    const event = [(performance.timeOrigin + timeStamp) / 1000, x, y, z];
    sessionStorage.setItem(sessionStorage.length, JSON.stringify(event));
  }, options);
};
"""
WITNESSED = "Array.from({length: sessionStorage.length}, (_, i) => JSON.parse(sessionStorage[i]))"
QUEUED = """async (name) => {
  const { Queue } = await import("/static/queue.js");
  return new Queue(name, Infinity).size();
}"""


class Phone:
    """One browser profile, with its page."""

    def __init__(self, browser, clock_error_s=0, has_sensor=True, **options):
        viewport = {"width": WIDTH, "height": 760}
        self.context = browser.new_context(viewport=viewport, ignore_https_errors=True, **options)
        self.faults = []
        self.context.on("weberror", lambda fault: self.faults.append(fault.error))
        self.context.add_init_script(f"window.clockError = {1000 * clock_error_s}; {WRONG_CLOCK}")
        self.context.add_init_script(WITNESS)
        self._has_sensor = has_sensor
        self.open_tab()

    def open_tab(self):
        self.page = self.context.new_page()
        self._devtools = self.context.new_cdp_session(self.page)
        metadata = {"available": self._has_sensor}
        override = {"enabled": True, "type": "accelerometer", "metadata": metadata}
        self._devtools.send("Emulation.setSensorOverrideEnabled", override)
        if self._has_sensor:
            self.feel([0, 0, 9.8])

    def feel(self, xyz):
        reading = {"xyz": dict(zip("xyz", map(float, xyz), strict=True))}
        override = {"type": "accelerometer", "reading": reading}
        self._devtools.send("Emulation.setSensorOverrideReadings", override)

    def play(self, recording, seconds):
        """In real time. The recording is at 100 Hz."""
        end = time.time() + seconds
        while (now := time.time()) < end:
            self.feel(recording.xyz[int(100 * now) % len(recording.xyz)])
            time.sleep(0.008)

    def set_hidden(self, is_hidden):
        self.page.evaluate(SET_HIDDEN, is_hidden)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tap(self, name):
        """Gives the true times just before and just after."""
        before = time.time()
        self.button(name).click()
        return before, time.time()

    def places(self):
        buttons = self.page.locator("#labels button, #lock").all()
        return [button.bounding_box() for button in buttons]

    def witnessed(self):
        return self.page.evaluate(WITNESSED)

    def queued(self, name):
        return self.page.evaluate(QUEUED, name)
