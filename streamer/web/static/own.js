// A traveller's own page: the mode now, this phone as the sensor, the labels and the days.
import { utcNow } from "./clock.js";
import { showAnswered, showCutOff } from "./connection.js";
import { Days } from "./days/days.js";
import { byId, setText } from "./dom.js";
import { follow } from "./follow.js";
import { keep, kept } from "./kept.js";
import { LabelButtons } from "./label-buttons.js";
import { answerBadge, badge, setModes, showAnswer } from "./modes.js";
import { noticeOf } from "./notices.js";
import { Outbox } from "./outbox.js";
import { lock, unlock } from "./pocket.js";
import { Sensor } from "./sensor.js";
import { FRAMES, LAST_KNOWN, LAST_MEASURED, device as name, TAPS } from "./stores.js";
import { Taps } from "./taps.js";

const MOST_FRAMES = 100_000; // about a day, and at most 40 MB
const BEHIND_S = 4;
const DAY_PAUSE_MS = 15_000; // to spare a phone's data

const frames = new Outbox(FRAMES, MOST_FRAMES);
const taps = new Taps(TAPS);
const sensor = new Sensor(LAST_MEASURED, sendFrame);
const buttons = new LabelButtons(taps, sensor);
const days = new Days(byId("days"), DAY_PAUSE_MS);
const following = new AbortController();
const sending = { queue: frames.queue, isCutOff: false, isWithdrawn: false, trouble: "" };

function sendFrame(body) {
  frames.post({ url: `/ingest/${encodeURIComponent(name)}`, body, at: utcNow() });
}

function showDevice(device) {
  setModes(device.modes);
  showAnswer(device);
  byId("pocket-answer").replaceChildren(answerBadge(device));
  buttons.show(device);
  days.show(name, device.modes);
  byId("secure").hidden = isSecureContext || !device.secure_url;
  byId("use").hidden = !byId("secure").hidden;
  if (device.secure_url) byId("secure").href = device.secure_url + location.search;
}

function takeReply({ outcome, text, device }) {
  if (outcome === "withdrawn") {
    withdraw();
    return;
  }
  sending.isCutOff = !device;
  sending.trouble = device ? "" : text;
  if (device) showAnswered(device);
  else showCutOff();
  if (device) {
    showDevice(device);
    const { label, label_until_utc, modes } = device;
    keep(LAST_KNOWN, { device: name, label, label_until_utc, modes });
  }
  showSensor();
}

function showSensor() {
  const { text, isProblem } = noticeOf(sensor, sending);
  for (const notice of [byId("notice"), byId("pocket-notice")]) {
    setText(notice, text);
    notice.classList.toggle("problem", isProblem);
  }
  setText(byId("use"), sensor.isOn ? "Stop" : "Use this phone");
  byId("use").classList.toggle("primary", !sensor.isOn);
  document.body.classList.toggle("measuring", sensor.state === "measuring");
}

async function showBacklog() {
  const oldest = await frames.queue.first();
  sending.since = oldest?.value.at;
  sending.isBehind = Boolean(oldest) && utcNow() - sending.since >= BEHIND_S;
  showSensor();
}

function withdraw() {
  sending.isWithdrawn = true;
  following.abort();
  frames.close();
  taps.outbox.close();
  sensor.stop();
  days.close();
  keep(LAST_KNOWN, null);
  unlock();
  document.body.classList.add("cut-off", "withdrawn");
  setText(byId("connection"), "Withdrawn");
  byId("answer").replaceChildren(badge("refused", "withdrawn"));
  setText(byId("why"), "");
  byId("controls").disabled = true;
  byId("labelling").disabled = true;
}

setText(byId("name"), name);
const known = kept(LAST_KNOWN);
if (known) {
  setModes(known.modes);
  buttons.show(known);
}

const refresh = follow(name, takeReply, following.signal);
for (const outbox of [frames, taps.outbox]) {
  outbox.addEventListener("settled", ({ detail }) => {
    if (detail.outcome === "withdrawn") withdraw();
  });
}
taps.outbox.addEventListener("settled", refresh);
frames.addEventListener("change", showBacklog);
sensor.addEventListener("change", showSensor);
byId("use").onclick = () => (sensor.isOn ? sensor.stop() : sensor.start());
byId("lock").onclick = lock;
sensor.resume();
showSensor();
