import { deviceUrl, request } from "./api.js";
import { drawProbabilities, drawTrace } from "./charts.js";
import { byId, definitions, duration, element, percent, setText } from "./dom.js";
import { showLabelButtons } from "./labels.js";
import { answer, badge, drawRibbon, explanation } from "./modes.js";

export function showDevice(device) {
  setText(byId("name"), device.device);
  byId("answer").replaceChildren(answer(device));
  setText(byId("why"), explanation(device));
  byId("stop").hidden = !device.playing;
  byId("stop").onclick = () => request(deviceUrl(device.device, "/replay"), { method: "DELETE" });
  byId("download").href = deviceUrl(device.device, "/legs.csv");
  drawTrace(byId("trace"), device.trace);
  showPredictions(device);
  showLabelButtons(device);
  showLegs(device.legs);
  byId("health").replaceChildren(...definitions(health(device)));
}

function showPredictions({ predictions, modes }) {
  const newest = predictions.at(-1);
  const hop = Math.min(60, ...predictions.slice(1).map(({ t }, i) => t - predictions[i].t), ...(predictions.length > 1 ? [] : [1]));
  const from = Math.min(-60, newest ? predictions[0].t - newest.t - hop : 0);
  drawProbabilities(byId("probabilities"), predictions, from, hop);
  for (const [id, field] of [["raw", "raw"], ["smoothed", "mode"]]) {
    const changes = predictions.filter((one, i) => one[field] !== predictions[i - 1]?.[field]);
    drawRibbon(byId(id), changes.map((one) => [one.t - newest.t - hop, one[field]]), from);
  }
  byId("legend").replaceChildren(...modes.map(({ name }) => badge(name, `${name} ${percent(newest?.probabilities[name] ?? 0)}`)));
}

function showLegs(legs) {
  const cells = (leg) => [
    badge(leg.mode),
    new Date(1000 * leg.start_utc).toLocaleTimeString(),
    duration(leg.end - leg.start),
    percent(leg.confidence),
    percent(leg.coverage),
  ];
  byId("legs").replaceChildren(...legs.toReversed().map((leg) => element("tr", {}, ...cells(leg).map((cell) => element("td", {}, cell)))));
  byId("no-legs").hidden = legs.length > 0;
}

function health({ status, last_seen: lastSeen }) {
  if (!status) return [["Last seen", "never"]];
  const counts = (byReason) =>
    Object.entries(byReason ?? {}).filter(([, count]) => count).map(([reason, count]) => `${count.toLocaleString("en")} ${reason}`).join(", ") || "none";
  const { accuracy } = status;
  return [
    ["Rate", status.rate ? `${status.rate} Hz` : "not known yet"],
    ["Unit", status.unit ?? "not known yet"],
    ["Samples", status.samples.toLocaleString("en")],
    ["Gaps", String(status.gaps)],
    ["Clock restarts", String(status.restarts)],
    ["Dropped", counts(status.dropped)],
    ["Skipped messages", counts(status.bad_messages)],
    ["Last seen", lastSeen ? new Date(1000 * lastSeen).toLocaleTimeString() : "no prediction yet"],
    ...(accuracy?.windows ? [["Agrees with labels", `${percent(accuracy.right)} of ${accuracy.windows}`]] : []),
  ];
}
