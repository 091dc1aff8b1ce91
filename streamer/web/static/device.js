// The dashboard's view of one device.
import { drawTrace } from "./charts.js";
import { Days } from "./days/days.js";
import { dateAndTime } from "./days/times.js";
import { byId, definitions, setText } from "./dom.js";
import { showLabelButtons } from "./labels.js";
import { showAnswer } from "./modes.js";
import { showPredictions } from "./predictions.js";
import { count, percent } from "./text.js";

const DAY_PAUSE_MS = 2000;
const UNKNOWN = "not known yet";

const days = new Days(byId("days"), DAY_PAUSE_MS, { hasDownload: true });

export function showDevice(device) {
  const name = device.device;
  setText(byId("name"), name);
  showAnswer(device);
  drawTrace(byId("trace"), device.trace);
  showPredictions(device);
  showLabelButtons(device);
  days.show(name, device.modes);
  byId("health").replaceChildren(...definitions(health(device)));
}

function health({ status, last_seen: lastSeen }) {
  const seen = ["Last seen", lastSeen ? dateAndTime(lastSeen) : "no prediction yet"];
  if (!status) return [seen];
  const rows = [
    ["Rate", status.rate ? `${status.rate} Hz` : UNKNOWN],
    ["Unit", status.unit ?? UNKNOWN],
    ["Samples", count(status.samples)],
    ["Gaps", String(status.gaps)],
    ["Clock restarts", String(status.restarts)],
    ["Dropped", losses(status.dropped)],
    ["Skipped messages", losses(status.bad_messages)],
    seen,
  ];
  const { accuracy } = status;
  if (accuracy?.windows) {
    rows.push(["Agrees with labels", `${percent(accuracy.right)} of ${accuracy.windows}`]);
  }
  return rows;
}

function losses(byReason) {
  const entries = Object.entries(byReason ?? {}).filter(([, number]) => number > 0);
  if (!entries.length) return "none";
  return entries.map(([reason, number]) => `${count(number)} ${reason}`).join(", ");
}
