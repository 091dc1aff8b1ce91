// The dashboard's view of one device.
import { deviceUrl, request } from "./api.js";
import { drawProbabilities, drawTrace } from "./charts.js";
import { byId, definitions, element, setText } from "./dom.js";
import { showLabelButtons } from "./labels.js";
import { badge, drawRibbon, showAnswer } from "./modes.js";
import { count, duration, percent, timeOfDay } from "./text.js";

const SHORTEST_SPAN_S = 60;
const USUAL_HOP_S = 1;
const UNKNOWN = "not known yet";

export function showDevice(device) {
  const name = device.device;
  setText(byId("name"), name);
  showAnswer(device);
  byId("stop").hidden = !device.playing;
  byId("stop").onclick = () => request(deviceUrl(name, "/replay"), { method: "DELETE" });
  byId("download").href = deviceUrl(name, "/legs.csv");
  drawTrace(byId("trace"), device.trace);
  showPredictions(device);
  showLabelButtons(device);
  showLegs(device.legs);
  byId("health").replaceChildren(...definitions(health(device)));
}

function showPredictions({ predictions, modes }) {
  const newest = predictions.at(-1);
  const hop = hopOf(predictions);
  const startOf = (prediction) => prediction.t - newest.t - hop;
  const earliest = newest ? startOf(predictions[0]) : 0;
  const from = Math.min(-SHORTEST_SPAN_S, earliest);
  drawProbabilities(byId("probabilities"), predictions, from, hop);

  function showRibbon(id, field) {
    const changes = predictions.filter((one, i) => one[field] !== predictions[i - 1]?.[field]);
    const spans = changes.map((one) => [startOf(one), one[field]]);
    drawRibbon(byId(id), spans, from);
  }
  showRibbon("raw", "raw");
  showRibbon("smoothed", "mode");

  const legend = modes.map(({ name }) => {
    const share = newest?.probabilities[name] ?? 0;
    return badge(name, `${name} ${percent(share)}`);
  });
  byId("legend").replaceChildren(...legend);
}

/** The shortest step from one prediction to the next. */
function hopOf(predictions) {
  if (predictions.length < 2) return USUAL_HOP_S;
  const steps = predictions.slice(1).map(({ t }, i) => t - predictions[i].t);
  return Math.min(SHORTEST_SPAN_S, ...steps);
}

function showLegs(legs) {
  byId("legs").replaceChildren(...legs.toReversed().map(legRow));
  byId("no-legs").hidden = legs.length > 0;
}

function legRow(leg) {
  const cells = [
    badge(leg.mode),
    timeOfDay(leg.start_utc),
    duration(leg.end - leg.start),
    percent(leg.confidence),
    percent(leg.coverage),
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

function health({ status, last_seen: lastSeen }) {
  if (!status) return [["Last seen", "never"]];
  const rows = [
    ["Rate", status.rate ? `${status.rate} Hz` : UNKNOWN],
    ["Unit", status.unit ?? UNKNOWN],
    ["Samples", count(status.samples)],
    ["Gaps", String(status.gaps)],
    ["Clock restarts", String(status.restarts)],
    ["Dropped", losses(status.dropped)],
    ["Skipped messages", losses(status.bad_messages)],
    ["Last seen", lastSeen ? timeOfDay(lastSeen) : "no prediction yet"],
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
